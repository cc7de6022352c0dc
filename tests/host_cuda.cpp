// Enough of CUDA to run a .cu file, unchanged, on a CPU. Blocks take turns. In sequence.cu each of
// a block's threads is a real one, and __syncthreads a real barrier.

#include <pthread.h>

#include <cmath>
#include <cstring>
#include <thread>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __shared__ static
#define __align__(bytes)
#define __launch_bounds__(threads, blocks)
#define __syncthreads() pthread_barrier_wait(&barriers[barriers_passed++ % 2])

static thread_local struct { unsigned x; } blockIdx, blockDim, threadIdx;
// With one barrier, ThreadSanitizer would credit a slow thread with a fast one's next arrival.
static pthread_barrier_t barriers[2];
static thread_local unsigned barriers_passed;

#ifdef WIDTH
#include "sequence.cu"
#define KERNEL(direction) sequence_##direction
#else
#include "cell.cu"
#define KERNEL(direction) cell_##direction
#endif

// Like cuLaunchKernel, read each argument through its pointer, at the type the kernel declares.
template <typename... Types, std::size_t... Places>
void call(void (*kernel)(Types...), void** arguments, std::index_sequence<Places...>) {
    kernel(*static_cast<Types*>(arguments[Places])...);
}

template <typename... Types>
void run(void (*kernel)(Types...), unsigned blocks, unsigned threads, void** arguments) {
    auto work = [=](unsigned block, unsigned thread) {
        blockDim.x = threads, blockIdx.x = block, threadIdx.x = thread;
        call(kernel, arguments, std::index_sequence_for<Types...>{});
    };
    for (auto& barrier : barriers) pthread_barrier_init(&barrier, nullptr, threads);
    for (unsigned block = 0; block < blocks; block++) {
        std::vector<std::thread> running;
        for (unsigned thread = 0; thread < threads; thread++)
#ifdef WIDTH
            running.emplace_back(work, block, thread);
#else
            work(block, thread);  // cell.cu's threads share nothing
#endif
        for (auto& thread : running) thread.join();
    }
    for (auto& barrier : barriers) pthread_barrier_destroy(&barrier);
}

extern "C" void launch(const char* name, unsigned blocks, unsigned threads, void** arguments) {
    if (std::strstr(name, "forward")) run(KERNEL(forward), blocks, threads, arguments);
    else run(KERNEL(backward), blocks, threads, arguments);
}

#ifdef __SANITIZE_THREAD__
// ThreadSanitizer cannot be loaded into Python. A race does not depend on the values, so this
// program runs both kernels on constants.
int main() {
    Index steps = 3, rows = 5;
    bool held[3 * 5] = {true, false, true, true, true, true, true, false, true, true, true, true};
    for (bool* active : {held, (bool*)nullptr})
        for (const char* name : {"forward", "backward"}) {
            std::vector<std::vector<float>> tensors(8, std::vector<float>(20 * WIDTH * GATES, 0.1f));
            void *pointers[8], *arguments[10] = {&steps, &rows};
            for (int i = 0; i < 8; i++) {
                pointers[i] = i == 3 ? (void*)active : tensors[i].data();
                arguments[i + 2] = &pointers[i];
            }
            launch(name, (rows + ROWS - 1) / ROWS, GATES, arguments);
        }
}
#endif
