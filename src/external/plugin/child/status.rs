//! `TF_Status` and `TF_Buffer`, as TensorFlow exports them. References and boxes stand for the C pointers.
//!
//! The names are TensorFlow's, and nothing else in this program has them, which is what `no_mangle` asks for.

use std::{
    collections::BTreeMap,
    ffi::{CStr, CString, c_char, c_int, c_void},
    io,
    io::ErrorKind,
};

use passlens::unstable::external::plugin::{
    abi,
    abi::{Buffer, CODES},
};

use super::error::ChildError;

#[derive(Default)]
pub struct Status {
    pub code: c_int,
    message: CString,
    payloads: BTreeMap<CString, CString>,
}

impl Status {
    /// An OK status has no message.
    pub fn new(code: c_int, message: String) -> Self {
        if code == abi::OK {
            return Self::default();
        }
        Self { code, message: CString::new(message).unwrap_or_default(), payloads: BTreeMap::new() }
    }

    /// Fails unless the plugin's `function` has left this status OK.
    pub fn check(&self, function: &'static str) -> Result<(), ChildError> {
        if self.code == abi::OK {
            return Ok(());
        }
        Err(ChildError::Answered { function, code: self.code, message: self.message.to_string_lossy().into_owned() })
    }
}

/// A `const char*` parameter. Only C can make one, and the interface has it be null or a string that outlasts the call.
#[repr(transparent)]
pub struct Text(*const c_char);

impl Text {
    fn as_c(&self) -> &CStr {
        // SAFETY: only C makes a `Text`, and a pointer that is not null is to a string that outlasts the call.
        if self.0.is_null() { c"" } else { unsafe { CStr::from_ptr(self.0) } }
    }

    pub fn read(&self) -> String {
        self.as_c().to_string_lossy().into_owned()
    }
}

#[unsafe(no_mangle)]
extern "C" fn TF_NewStatus() -> Box<Status> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn TF_DeleteStatus(_: Option<Box<Status>>) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_SetStatus(status: *mut Status, code: c_int, message: Text) {
    // The message may be the status's own, so it is copied first.
    let message = message.read();
    // SAFETY: the plugin got the status from us, and nothing else refers to it during the call.
    let status = unsafe { &mut *status };
    *status = Status::new(code, message);
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetCode(status: &Status) -> c_int {
    status.code
}

#[unsafe(no_mangle)]
extern "C" fn TF_Message(status: &Status) -> *const c_char {
    status.message.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn TF_SetStatusFromIOError(status: &mut Status, errno: c_int, context: Text) {
    use ErrorKind::*;
    let error = io::Error::from_raw_os_error(errno);
    let name = match error.kind() {
        _ if errno == 0 => "OK",
        InvalidInput | InvalidFilename | ArgumentListTooLong | NotSeekable => "INVALID_ARGUMENT",
        TimedOut => "DEADLINE_EXCEEDED",
        NotFound => "NOT_FOUND",
        AlreadyExists | AddrNotAvailable => "ALREADY_EXISTS",
        PermissionDenied | ReadOnlyFilesystem => "PERMISSION_DENIED",
        StorageFull | QuotaExceeded | OutOfMemory | TooManyLinks => "RESOURCE_EXHAUSTED",
        DirectoryNotEmpty | IsADirectory | NotADirectory | AddrInUse | ResourceBusy | ExecutableFileBusy
        | NotConnected | BrokenPipe => "FAILED_PRECONDITION",
        Deadlock | StaleNetworkFileHandle => "ABORTED",
        FileTooLarge => "OUT_OF_RANGE",
        Unsupported | CrossesDevices => "UNIMPLEMENTED",
        WouldBlock | Interrupted | ConnectionRefused | ConnectionAborted | ConnectionReset | HostUnreachable
        | NetworkDown | NetworkUnreachable => "UNAVAILABLE",
        _ => "UNKNOWN",
    };
    let code = CODES.iter().position(|&own| own == name).unwrap_or_default() as c_int;
    *status = Status::new(code, format!("{}; {error}", context.read()));
}

#[unsafe(no_mangle)]
extern "C" fn TF_SetPayload(status: &mut Status, key: Text, value: Text) {
    if status.code != abi::OK {
        status.payloads.insert(key.as_c().into(), value.as_c().into());
    }
}

#[unsafe(no_mangle)]
extern "C" fn TF_ForEachPayload(
    status: &Status,
    visit: extern "C" fn(*const c_char, *const c_char, *mut c_void),
    capture: *mut c_void,
) {
    for (key, value) in &status.payloads {
        visit(key.as_ptr(), value.as_ptr(), capture);
    }
}

#[unsafe(no_mangle)]
extern "C" fn TF_NewBuffer() -> Box<Buffer> {
    Box::new(Buffer::EMPTY)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_NewBufferFromString(data: *const c_void, length: usize) -> Box<Buffer> {
    let borrowed = Buffer { data, length, deallocator: None };
    // SAFETY: the plugin passes that many bytes, and they are copied at once.
    Box::new(Buffer::owning(unsafe { borrowed.bytes() }.to_vec()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn TF_DeleteBuffer(buffer: Option<Box<Buffer>>) {
    if let Some(buffer) = buffer {
        // SAFETY: whoever filled it set the deallocator that goes with the data, and the plugin gives it up here.
        unsafe { buffer.release() };
    }
}

#[unsafe(no_mangle)]
extern "C" fn TF_GetBuffer(buffer: &Buffer) -> Buffer {
    *buffer
}
