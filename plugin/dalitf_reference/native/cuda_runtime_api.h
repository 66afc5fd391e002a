// The two CUDA types that DALI's C API names. With this file the plugin needs no CUDA headers.
#pragma once

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
