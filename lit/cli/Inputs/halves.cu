#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

extern "C" __device__ float rounded(float x) { return float(__half(x)) + float(__nv_bfloat16(x)) + float(__nv_fp8_e4m3(x)); }
