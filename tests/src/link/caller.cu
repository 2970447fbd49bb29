extern "C" __device__ float affine(float);

extern "C" __global__ void k(float *x) { x[threadIdx.x] = affine(x[threadIdx.x]); }
