//! A first kernel, on the best device there is.

const SOURCE: &str = r#"
extern "C" __global__ void saxpy(float *y, const float *x, float a) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    y[i] += a * x[i];
}"#;

#[allow(unsafe_code)]
fn main() -> urox::Result<()> {
    let device = urox::Device::best()?;
    let queue = device.queue()?;
    let saxpy = device.compile(SOURCE)?.kernel("saxpy")?;

    let x = queue.upload(&[1.0_f32, 2.0, 3.0, 4.0])?;
    let y = queue.upload(&[0.5_f32; 4])?;
    // SAFETY: the arguments match the kernel, which touches one value of each buffer for each work-item.
    let done = unsafe { queue.launch(&saxpy, y.len(), (&y, &x, 10.0_f32)) }?;
    done.wait()?;

    println!("{device}: {:?}", queue.download(&y)?);
    Ok(())
}
