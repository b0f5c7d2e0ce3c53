//! Our engine as a Grappler plugin: the one export of `libpasslens.so`. `docs/inside-tensorflow.md` describes it.

#![allow(unsafe_code)]

mod dump;
mod error;
mod live;

use std::{
    ffi::{CString, c_char, c_int, c_void},
    fmt, panic,
    panic::AssertUnwindSafe,
    ptr,
    sync::LazyLock,
};

use libloading::os::unix::Library;

use self::{
    error::{GuestError, tell},
    live::Setup,
};
use super::{
    abi,
    abi::{Buffer, Configs, Optimizer, Params},
};

type ListSize = unsafe extern "C" fn(*const c_void, *mut c_int, *mut usize, *mut c_void);
type List = unsafe extern "C" fn(*const c_void, *mut *mut c_char, *mut usize, c_int, *mut c_char, usize, *mut c_void);

/// The two functions by which TensorFlow hands out one list of node names.
#[derive(Clone, Copy)]
struct NodeList {
    size: ListSize,
    list: List,
}

/// The functions that we call in TensorFlow. They are looked up and not linked, so that the binary and the tests need no
/// TensorFlow.
struct Host {
    set_status: unsafe extern "C" fn(*mut c_void, c_int, *const c_char),
    get_code: unsafe extern "C" fn(*const c_void) -> c_int,
    fetches: NodeList,
    preserved: NodeList,
}

static HOST: LazyLock<Result<Host, libloading::Error>> = LazyLock::new(|| {
    let process = Library::this();
    // SAFETY: these are the signatures in TensorFlow's headers, and its libraries are never unloaded.
    unsafe {
        Ok(Host {
            set_status: *process.get(b"TF_SetStatus")?,
            get_code: *process.get(b"TF_GetCode")?,
            fetches: NodeList {
                size: *process.get(b"TF_GetFetchNodesListSize")?,
                list: *process.get(b"TF_GetFetchNodesList")?,
            },
            preserved: NodeList {
                size: *process.get(b"TF_GetNodesToPreserveListSize")?,
                list: *process.get(b"TF_GetNodesToPreserveList")?,
            },
        })
    }
});

/// `None` if the config cannot be read. Then we stay loaded, and do nothing.
static SETUP: LazyLock<Option<Setup>> = LazyLock::new(|| match catching_panics(Setup::from_environment) {
    Ok(setup) => Some(setup),
    Err(error) => {
        tell_that_we_do_nothing(error);
        None
    }
});

fn tell_that_we_do_nothing(cause: impl fmt::Display) {
    tell(format!("{cause}; every graph stays as it is"));
}

/// A panic must not unwind into TensorFlow.
fn catching_panics<T>(work: impl FnOnce() -> Result<T, GuestError>) -> Result<T, GuestError> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or(Err(GuestError::Panicked))
}

/// Registers the plugin. No failure is reported, since TensorFlow would abort the process over any.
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
        (*params).struct_size = size_of::<Params>();
        (*params).device_type = device_type.as_ptr();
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
    if let Err(error) = &*HOST {
        tell_that_we_do_nothing(error);
    }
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
        NodeList { size, list }: NodeList,
        item: *const c_void,
        status: *mut c_void,
    ) -> Result<Vec<String>, GuestError> {
        let (mut count, mut bytes) = (0, 0);
        // SAFETY: the caller's promise, and both numbers are ours to write.
        unsafe { size(item, &mut count, &mut bytes, status) };
        let entries = count.max(0) as usize;
        let mut starts = vec![ptr::null_mut(); entries];
        let mut lengths = vec![0; entries];
        let mut storage = vec![0_u8; bytes];
        // SAFETY: the three arrays have the sizes that are passed with them.
        let code = unsafe {
            list(item, starts.as_mut_ptr(), lengths.as_mut_ptr(), count, storage.as_mut_ptr().cast(), bytes, status);
            (self.get_code)(status)
        };
        if code != abi::OK {
            return Err(GuestError::NoNodeList);
        }
        let name = |(start, length): (*mut c_char, usize)| {
            let bytes = storage.get(start.addr().checked_sub(storage.as_ptr().addr())?..)?.get(..length)?;
            Some(String::from_utf8_lossy(bytes).into_owned())
        };
        let names: Option<_> = starts.into_iter().zip(lengths).map(name).collect();
        names.ok_or(GuestError::NoNodeList)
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
    let outcome = catching_panics(|| {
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
