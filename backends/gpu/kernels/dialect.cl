// One spelling for what CUDA, HIP and OpenCL C spell differently. It needs no header, so that
// run-time compilers need no toolkit.

#if defined(TN_OPENCL)

typedef uint tn_u32;
typedef ulong tn_u64;
typedef long tn_i64;
#define TN_KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
#define TN_FUNCTION static inline
#define TN_GLOBAL __global
#define TN_RESTRICT restrict
#define TN_SHARED __local
#define TN_GROUP ((tn_u32)get_group_id(0))
#define TN_THREAD ((tn_u32)get_local_id(0))
#define TN_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define tn_float_of(bits) as_float(bits)
#define tn_bits_of(value) as_uint(value)
#define tn_add_to(counter, amount) atomic_add(counter, amount)
#define tn_raise_to(place, value) atomic_max(place, value)
#define tn_leading_zeros(word) clz(word)

#else

typedef unsigned int tn_u32;
typedef unsigned long long tn_u64;
typedef long long tn_i64;
#define TN_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define TN_FUNCTION static __device__ __forceinline__
#define TN_GLOBAL
#define TN_RESTRICT __restrict__
#define TN_SHARED __shared__
#define TN_GROUP ((tn_u32)blockIdx.x)
#define TN_THREAD ((tn_u32)threadIdx.x)
#define TN_BARRIER() __syncthreads()
#define tn_float_of(bits) __uint_as_float(bits)
#define tn_bits_of(value) __float_as_uint(value)
#define tn_add_to(counter, amount) atomicAdd(counter, amount)
#define tn_raise_to(place, value) atomicMax(place, value)
#define tn_leading_zeros(word) ((tn_u32)__clz((int)(word)))

#endif

TN_FUNCTION tn_u32 tn_least(tn_u32 left, tn_u32 right) { return left < right ? left : right; }
TN_FUNCTION tn_u32 tn_most(tn_u32 left, tn_u32 right) { return left > right ? left : right; }
TN_FUNCTION float tn_magnitude(float value) { return tn_float_of(tn_bits_of(value) & 0x7FFFFFFFU); }

// sum + the dot product of two words of four signed bytes.
TN_FUNCTION int tn_dot4(tn_u32 left, tn_u32 right, int sum) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610
  return __dp4a((int)left, (int)right, sum);
#elif defined(__gfx906__) || defined(__gfx908__) || defined(__gfx90a__) || defined(__gfx940__) || \
    defined(__gfx941__) || defined(__gfx942__) || defined(__gfx950__) || defined(__gfx1030__) ||  \
    defined(__gfx1031__) || defined(__gfx1032__)
  return __builtin_amdgcn_sdot4((int)left, (int)right, sum, false);
#elif defined(__GFX11__) || defined(__GFX12__)
  return __builtin_amdgcn_sudot4(true, (int)left, true, (int)right, sum, false);
#elif defined(__opencl_c_integer_dot_product_input_4x8bit_packed)
  return sum + dot_4x8packed_ss_int(left, right);
#else
  return sum + ((int)(left << 24) >> 24) * ((int)(right << 24) >> 24) +
         ((int)(left << 16) >> 24) * ((int)(right << 16) >> 24) +
         ((int)(left << 8) >> 24) * ((int)(right << 8) >> 24) +
         ((int)left >> 24) * ((int)right >> 24);
#endif
}
