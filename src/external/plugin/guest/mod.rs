//! Our engine as a Grappler plugin: the one export of `libpasslens.so`. `docs/inside-tensorflow.md` describes it.

#![allow(unsafe_code)]

mod live;

use std::{
    ffi::{CString, c_char, c_int, c_void},
    io,
    io::Write,
    panic,
    panic::AssertUnwindSafe,
    ptr,
    sync::LazyLock,
};

use libloading::os::unix::Library;

use self::live::Setup;
use super::{
    abi,
    abi::{Buffer, Configs, Optimizer, Params},
};

type ListSize = unsafe extern "C" fn(*const c_void, *mut c_int, *mut usize, *mut c_void);
type List = unsafe extern "C" fn(*const c_void, *mut *mut c_char, *mut usize, c_int, *mut c_char, usize, *mut c_void);

/// What we call in TensorFlow. It is looked up and not linked, so that the binary and the tests need none of it.
struct Host {
    set_status: unsafe extern "C" fn(*mut c_void, c_int, *const c_char),
    get_code: unsafe extern "C" fn(*const c_void) -> c_int,
    fetches: (ListSize, List),
    preserved: (ListSize, List),
}

static HOST: LazyLock<Result<Host, libloading::Error>> = LazyLock::new(|| {
    let process = Library::this();
    // SAFETY: these are the signatures in TensorFlow's headers, and its libraries are never unloaded.
    unsafe {
        Ok(Host {
            set_status: *process.get(b"TF_SetStatus")?,
            get_code: *process.get(b"TF_GetCode")?,
            fetches: (*process.get(b"TF_GetFetchNodesListSize")?, *process.get(b"TF_GetFetchNodesList")?),
            preserved: (*process.get(b"TF_GetNodesToPreserveListSize")?, *process.get(b"TF_GetNodesToPreserveList")?),
        })
    }
});

/// `None` if it cannot be read. Then we stay loaded, and do nothing.
static SETUP: LazyLock<Option<Setup>> = LazyLock::new(|| {
    guarded(Setup::from_environment).inspect_err(|cause| tell(&format!("{cause}; every graph stays as it is"))).ok()
});

fn tell(message: &str) {
    let _ = writeln!(io::stderr(), "passlens: {message}");
}

fn guarded<T>(work: impl FnOnce() -> Result<T, String>) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err("it crashed, which is a bug in passlens".to_owned()))
}

/// It reports no failure, since TensorFlow would abort the process over one.
///
/// # Safety
/// `params` and the two structs that it points to are valid, and as large as their `struct_size` says.
#[unsafe(no_mangle)]
unsafe extern "C" fn TF_InitGraph(params: *mut Params, _status: *mut c_void) {
    let device_type = SETUP.as_ref().map_or(c"CPU", |setup| &setup.device_type);
    let vetoes = SETUP.as_ref().map_or(&[][..], |setup| &setup.config.plugins().veto);
    // SAFETY: the host's promise. Only the fields within the host's own size of the configs are written, and the name
    // lives in a static, as TensorFlow keeps the pointer.
    unsafe {
        let configs = (*params).configs;
        for (field, (toggle, veto)) in Configs::fields((*configs).struct_size).enumerate() {
            if vetoes.contains(&toggle) {
                (&raw mut (*configs).toggles).cast::<c_int>().add(field).write(veto);
            }
        }
        ((*params).struct_size, (*params).device_type) = (size_of::<Params>(), device_type.as_ptr());
        // Without a host to tell of a failure, an empty result would replace the graph.
        let optimize = if HOST.is_ok() { optimize as abi::Optimize } else { copy };
        (*params).optimizer.write(Optimizer {
            struct_size: size_of::<Optimizer>(),
            ext: ptr::null_mut(),
            create: None,
            optimize: Some(optimize),
            destroy: None,
        });
    }
    HOST.as_ref().err().into_iter().for_each(|error| tell(&format!("{error}; every graph stays as it is")));
}

unsafe extern "C" fn copy(_: *mut c_void, graph: *const Buffer, _: *const c_void, result: *mut Buffer, _: *mut c_void) {
    // SAFETY: the host passes a filled buffer and an empty one, both for the length of the call.
    unsafe { result.write(Buffer::owning((*graph).bytes().to_vec())) }
}

impl Host {
    /// # Safety
    /// `item` and `status` are the host's, of the call that is under way.
    unsafe fn names(
        &self,
        (size, list): (ListSize, List),
        item: *const c_void,
        status: *mut c_void,
    ) -> Result<Vec<String>, String> {
        let (mut count, mut bytes) = (0, 0);
        // SAFETY: the caller's promise, and both numbers are ours to write.
        unsafe { size(item, &mut count, &mut bytes, status) };
        let entries = count.max(0) as usize;
        let (mut starts, mut lengths, mut storage) =
            (vec![ptr::null_mut(); entries], vec![0; entries], vec![0_u8; bytes]);
        // SAFETY: the three arrays have the sizes that are passed with them.
        let code = unsafe {
            list(item, starts.as_mut_ptr(), lengths.as_mut_ptr(), count, storage.as_mut_ptr().cast(), bytes, status);
            (self.get_code)(status)
        };
        let name = |(start, length): (*mut c_char, usize)| {
            let bytes = storage.get(start.addr().checked_sub(storage.as_ptr().addr())?..)?.get(..length)?;
            Some(String::from_utf8_lossy(bytes).into_owned())
        };
        let names = (code == abi::OK).then(|| starts.into_iter().zip(lengths).map(name).collect()).flatten();
        names.ok_or_else(|| "TensorFlow does not say which nodes to preserve".to_owned())
    }
}

unsafe extern "C" fn optimize(
    _: *mut c_void,
    graph: *const Buffer,
    item: *const c_void,
    result: *mut Buffer,
    status: *mut c_void,
) {
    let Ok(host) = &*HOST else { return };
    let outcome = guarded(|| {
        let Some(setup) = &*SETUP else { return Ok(None) };
        // SAFETY: the host passes all three for the length of this call, and the bytes are copied at once.
        let (bytes, fetches, preserved) = unsafe {
            (
                (*graph).bytes().to_vec(),
                host.names(host.fetches, item, status)?,
                host.names(host.preserved, item, status)?,
            )
        };
        setup.optimize(bytes.into(), fetches, preserved)
    });
    let (code, message) = match outcome {
        Ok(Some(bytes)) => {
            // SAFETY: the host passes an empty buffer, and frees the bytes through its deallocator.
            unsafe { result.write(Buffer::owning(bytes)) };
            (abi::OK, String::new())
        }
        Ok(None) => (abi::ABORTED, "passlens changed nothing".to_owned()),
        Err(cause) => (abi::INTERNAL, format!("passlens: {cause}")),
    };
    // SAFETY: the status is the host's, and it copies the message.
    unsafe { (host.set_status)(status, code, CString::new(message).unwrap_or_default().as_ptr()) };
}
