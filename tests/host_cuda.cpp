// Enough of CUDA to run cell.cu, unchanged, on a CPU. Its threads share nothing, so they can take
// turns in a loop.

#include <cmath>
#include <cstring>
#include <utility>

#define __global__
#define __device__

static struct { unsigned x; } blockIdx, blockDim, threadIdx;

#include "cell.cu"

// Like cuLaunchKernel, read each argument through its pointer, at the type the kernel declares.
template <typename... Types, std::size_t... Places>
void call(void (*kernel)(Types...), void** arguments, std::index_sequence<Places...>) {
    kernel(*static_cast<Types*>(arguments[Places])...);
}

template <typename... Types>
void run(void (*kernel)(Types...), unsigned blocks, unsigned threads, void** arguments) {
    blockDim.x = threads;
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++)
            call(kernel, arguments, std::index_sequence_for<Types...>{});
}

extern "C" void launch(const char* name, unsigned blocks, unsigned threads, void** arguments) {
    if (std::strcmp(name, "cell_forward") == 0) run(cell_forward, blocks, threads, arguments);
    if (std::strcmp(name, "cell_backward") == 0) run(cell_backward, blocks, threads, arguments);
}
