// ROCm 5.2's headers for NVIDIA use the texture references that CUDA 12 removed.
// They include this file, which the test toolkit lacks, so it declares what they
// miss. Nothing here is defined: a program that used it would not link.
#pragma once

cudaError_t cudaProfilerStart();
cudaError_t cudaProfilerStop();

template <class T, int dim, cudaTextureReadMode mode> struct texture;
struct textureReference;
cudaError_t cudaBindTexture(...);
cudaError_t cudaBindTexture2D(...);
cudaError_t cudaBindTextureToArray(...);
cudaError_t cudaUnbindTexture(...);
cudaError_t cudaGetTextureAlignmentOffset(...);
