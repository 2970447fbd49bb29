extern "C" __device__ void store_half(unsigned short *, float);

// Reads as an integer what was stored as a half.
extern "C" __device__ void store_and_copy(unsigned short *first, unsigned short *second, float x) {
  store_half(first, x);
  *second = *first;
}
