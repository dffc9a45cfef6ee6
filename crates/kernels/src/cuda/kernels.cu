// Every kernel, as one module.

#include "common.cuh"

#include "columns.cu"
#include "segments.cu"

#include "../ops/activate/kernels.cu"
#include "../ops/adam/kernels.cu"
#include "../ops/aggregate/kernels.cu"
#include "../ops/attention/kernels.cu"
#include "../ops/edge_scores/kernels.cu"
#include "../ops/edge_softmax/kernels.cu"
#include "../ops/loss/kernels.cu"
#include "../ops/lstm/kernels.cu"
#include "../ops/max/kernels.cu"
#include "../ops/rows/kernels.cu"
