//! Calls a kernel and a host function on the CPU: `cargo run`.

mod vector_add {
    include!(concat!(env!("OUT_DIR"), "/vector_add.rs"));
}
mod rms_norm {
    include!(concat!(env!("OUT_DIR"), "/rms_norm.rs"));
}

fn add() -> Result<(), vector_add::Error> {
    use vector_add::*;

    let x: Vec<f32> = (0..5000).map(|i| i as f32).collect();
    let y = vec![0.5; x.len()];
    let mut sum = vec![0.0; x.len()];
    // SAFETY: the kernel touches `n` elements of each array, and on the CPU it ends before the call does.
    unsafe { vector_add(Stream::DEFAULT, x.as_ptr(), y.as_ptr(), sum.as_mut_ptr(), x.len() as i32)? };
    assert!(x.iter().zip(&sum).all(|(x, sum)| x + 0.5 == *sum));
    println!("vector_add: the last sum is {}", sum[4999]);
    Ok(())
}

fn normalize() -> Result<(), rms_norm::Error> {
    use rms_norm::*;

    let (mut values, mut scales) = (vec![-3.0f32; 2 * 1000], vec![2.0f32; 1000]);
    let x = Tensor::new(values.as_mut_ptr(), Device::CPU, DType::F32, &[2, 1000]);
    let weight = Tensor::new(scales.as_mut_ptr(), Device::CPU, DType::F32, &[1000]);

    let (mut y, mut workspace_bytes) = (Tensor::default(), 0);
    rms_norm_plan(&x, &weight, None, 0.0, &mut y, &mut workspace_bytes)?;
    let mut normalized = vec![0.0f32; y.bytes() / 4];
    y.data = normalized.as_mut_ptr().cast();
    // SAFETY: each tensor describes a vector that outlives the call. This function needs no workspace.
    unsafe { rms_norm(Stream::DEFAULT, &x, &weight, None, 0.0, &y, std::ptr::null_mut(), 0)? };
    assert!(normalized.iter().all(|y| (y + 2.0).abs() < 1e-5));
    println!("rms_norm: the result has the shape {:?}", y.shape);

    let error = rms_norm_plan(&x, &x, None, 0.0, &mut y, &mut workspace_bytes).unwrap_err();
    println!("as expected: {error}");
    Ok(())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    add()?;
    normalize()?;
    Ok(())
}
