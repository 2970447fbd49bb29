// A libcuda.so that shows one GPU as two, so that the tests of several GPUs run on a machine with one.
//
// The second is another context, with default streams and waits of its own. All other calls reach libcuda.so.1.

#define _GNU_SOURCE
#include <cuda.h>
#include <dlfcn.h>

#define REAL(name) ((__typeof__(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

static CUcontext second;

CUresult cuDeviceGetCount(int *count) {
  *count = 2;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) { return REAL(cuDeviceGetName)(name, length, 0); }

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  // A pool belongs to a GPU and not to a context, so the second is one of those that have none.
  if (device == 1 && attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)
    return *value = 0, CUDA_SUCCESS;
  return REAL(cuDeviceGetAttribute)(value, attribute, 0);
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice device) { return REAL(cuDeviceTotalMem_v2)(bytes, 0); }

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  if (device == 0)
    return REAL(cuDevicePrimaryCtxRetain)(context, 0);
  CUresult cuCtxCreate_v2(CUcontext *, unsigned, CUdevice);
  CUresult result = second ? CUDA_SUCCESS : cuCtxCreate_v2(&second, 0, 0) ?: cuCtxPopCurrent(NULL);
  *context = second;
  return result;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  if (attribute != CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
    return REAL(cuPointerGetAttribute)(value, attribute, address);
  CUcontext owner = NULL;
  CUresult result = REAL(cuPointerGetAttribute)(&owner, CU_POINTER_ATTRIBUTE_CONTEXT, address);
  *(int *)value = owner && owner == second;
  return result;
}
