/// DLPack's `DLDevice`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Device {
    pub device_type: i32,
    pub device_id: i32,
}

impl Device {
    pub const CPU: Device = Device { device_type: 1, device_id: 0 };

    pub const fn cuda(device_id: i32) -> Device {
        Device { device_type: 2, device_id }
    }

    pub const fn rocm(device_id: i32) -> Device {
        Device { device_type: 10, device_id }
    }
}

/// DLPack's `DLDataType`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct DType {
    pub code: u8,
    pub bits: u8,
    pub lanes: u16,
}

impl DType {
    pub const BOOL: DType = DType::new(6, 8);
    pub const I8: DType = DType::new(0, 8);
    pub const I16: DType = DType::new(0, 16);
    pub const I32: DType = DType::new(0, 32);
    pub const I64: DType = DType::new(0, 64);
    pub const U8: DType = DType::new(1, 8);
    pub const U16: DType = DType::new(1, 16);
    pub const U32: DType = DType::new(1, 32);
    pub const U64: DType = DType::new(1, 64);
    pub const F8E4M3FN: DType = DType::new(10, 8);
    pub const F8E4M3FNUZ: DType = DType::new(11, 8);
    pub const F8E5M2: DType = DType::new(12, 8);
    pub const F8E5M2FNUZ: DType = DType::new(13, 8);
    pub const BF16: DType = DType::new(4, 16);
    pub const F16: DType = DType::new(2, 16);
    pub const F32: DType = DType::new(2, 32);
    pub const F64: DType = DType::new(2, 64);

    const fn new(code: u8, bits: u8) -> DType {
        DType { code, bits, lanes: 1 }
    }
}

/// Describes memory that the caller owns.
#[derive(Clone, Debug)]
pub struct Tensor {
    pub data: *mut c_void,
    pub device: Device,
    pub dtype: DType,
    pub shape: Vec<i64>,
    /// In elements. Empty for a contiguous tensor.
    pub strides: Vec<i64>,
}

/// For a `_plan` function to fill.
impl Default for Tensor {
    fn default() -> Tensor {
        Tensor::new(::std::ptr::null_mut::<c_void>(), Device::default(), DType::default(), &[])
    }
}

impl Tensor {
    /// A contiguous tensor.
    pub fn new<T>(data: *mut T, device: Device, dtype: DType, shape: &[i64]) -> Tensor {
        Tensor { data: data.cast(), device, dtype, shape: shape.to_vec(), strides: Vec::new() }
    }

    /// Whether a plan found that this result is Python's `None`.
    pub fn is_none(&self) -> bool {
        self.dtype.bits == 0
    }

    /// The memory that a planned result needs.
    pub fn bytes(&self) -> usize {
        let element = usize::from(self.dtype.bits / 8);
        self.shape.iter().fold(element, |bytes, &size| bytes.saturating_mul(size as usize))
    }

    fn raw(&self) -> Result<RawTensor, Error> {
        const STRIDE: i32 = -19;
        if !self.strides.is_empty() && self.strides.len() != self.shape.len() {
            Error::check_status(STRIDE)?;
        }
        let strides = if self.strides.is_empty() { ::std::ptr::null() } else { self.strides.as_ptr() };
        Ok(self.raw_with(self.shape.as_ptr().cast_mut(), strides.cast_mut()))
    }

    fn raw_with(&self, shape: *mut i64, strides: *mut i64) -> RawTensor {
        let (data, device, dtype) = (self.data, self.device, self.dtype);
        RawTensor { data, device, ndim: self.shape.len() as i32, dtype, shape, strides, byte_offset: 0 }
    }

    fn planned(&mut self) -> PlannedTensor<'_> {
        let (mut shape, mut strides) = (vec![0; TRITONC_MAX_RANK], vec![0; TRITONC_MAX_RANK]);
        let raw = RawTensor { ndim: -1, ..self.raw_with(shape.as_mut_ptr(), strides.as_mut_ptr()) };
        PlannedTensor { raw, shape, strides, tensor: self }
    }
}

#[repr(C)]
struct RawTensor {
    data: *mut c_void,
    device: Device,
    ndim: i32,
    dtype: DType,
    shape: *mut i64,
    strides: *mut i64,
    byte_offset: u64,
}

/// What a plan writes to. It reaches the tensor only if the plan sets `ndim`, so a failure changes nothing.
struct PlannedTensor<'a> {
    raw: RawTensor,
    shape: Vec<i64>,
    strides: Vec<i64>,
    tensor: &'a mut Tensor,
}

impl Drop for PlannedTensor<'_> {
    fn drop(&mut self) {
        if self.raw.ndim < 0 {
            return;
        }
        self.tensor.device = self.raw.device;
        self.tensor.dtype = self.raw.dtype;
        self.tensor.shape = self.shape[..self.raw.ndim as usize].to_vec();
        self.tensor.strides = self.strides[..self.raw.ndim as usize].to_vec();
    }
}
