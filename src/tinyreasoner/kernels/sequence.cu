// One LSTM layer over a whole sequence, in one launch. Read twin.py and cell.cu first.
//
// A launch costs more than a step's arithmetic, so a launch for every token leaves the GPU idle.
// But rows never meet. So one block takes ROWS of them through every step, and waits for no other.
// A step has two halves, with a barrier after each:
//
//   the product   thread j works out gate j of each row, from h and column j of the matrix
//   the cell      the first ROWS * WIDTH threads each own one unit of one row, as in cell.cu
//
// The halves talk through shared memory. The matrix is too large for it, and is read again at every
// step, but all blocks read the same one, so it stays in the L2 cache.
//
// WIDTH and ROWS are given to the compiler, which can then unroll the loops. A block has at most
// 1,024 threads, so WIDTH is at most 256; and ROWS is at most 4, so that each unit has a thread.
// __launch_bounds__ tells the compiler that one such block may have all of a processor's registers.

typedef long long Index;
constexpr int GATES = 4 * WIDTH;
// As many loads as the registers can take. It has a name because nvcc expands no macro in a #pragma.
constexpr int IN_FLIGHT = ROWS < 4 ? 16 : WIDTH <= 192 ? 8 : 4;

__device__ inline float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

// sums[r] = this thread's column of `matrix` (WIDTH, GATES), times the vector at r * stride.
// Neighbouring threads read neighbouring weights, and each weight that is read serves every row.
__device__ inline void multiply(const float* __restrict__ matrix, const float* vectors, int stride,
                                float* sums) {
    for (int r = 0; r < ROWS; r++) sums[r] = 0.0f;
#pragma unroll(IN_FLIGHT)
    for (int k = 0; k < WIDTH; k++) {
        const float weight = matrix[k * GATES + threadIdx.x];
        for (int r = 0; r < ROWS; r++) sums[r] += weight * vectors[r * stride + k];
    }
}

extern "C" __global__ void __launch_bounds__(GATES, 1) sequence_forward(
    Index steps, Index rows,
    const float* __restrict__ from_input,  // (steps, rows, GATES)
    const float* __restrict__ matrix,      // (WIDTH, GATES): W_hh, transposed
    const float* __restrict__ noise,       // (steps, 2, rows, WIDTH), or null
    const bool* __restrict__ active,       // (steps, rows), or null
    float* __restrict__ all_h,             // (steps + 1, rows, WIDTH), of which the first is given
    float* __restrict__ all_c,             // likewise
    float* __restrict__ all_gates,         // (steps, rows, GATES), for the backward pass
    float* __restrict__ outputs) {         // (steps, rows, WIDTH)
    __shared__ __align__(16) float h[ROWS * WIDTH], gates[ROWS * GATES];
    const int me = threadIdx.x, quarter = me / WIDTH, unit = me % WIDTH;
    const Index first_row = (Index)blockIdx.x * ROWS, row = first_row + quarter;
    const Index at = row * WIDTH + unit, per_step = rows * WIDTH;
    // A thread with no unit may not return early, as in cell.cu: the others wait at its barriers.
    const bool owner = quarter < ROWS && row < rows;
    float c = owner ? all_c[at] : 0.0f;
    if (quarter < ROWS) h[me] = owner ? all_h[at] : 0.0f;
    __syncthreads();

    for (Index t = 0; t < steps; t++) {
        // Ask for this step's inputs now, and they arrive while the product runs.
        const Index first_gate = (t * rows + first_row) * GATES + me;
        float inputs[ROWS], sums[ROWS];
        for (int r = 0; r < ROWS; r++)
            inputs[r] = first_row + r < rows ? from_input[first_gate + r * GATES] : 0.0f;
        const bool moving = owner && (!active || active[t * rows + row]);
        const float h_noise = owner && noise ? noise[2 * t * per_step + at] : 0.0f;
        const float c_noise = owner && noise ? noise[(2 * t + 1) * per_step + at] : 0.0f;

        multiply(matrix, h, WIDTH, sums);
        for (int r = 0; r < ROWS; r++) {
            const float x = inputs[r] + sums[r], gate = quarter == 2 ? tanhf(x) : sigmoid(x);
            gates[r * GATES + me] = gate;
            if (first_row + r < rows) all_gates[first_gate + r * GATES] = gate;
        }
        __syncthreads();  // every gate is written, and nobody still reads h

        if (owner) {
            float shown = 0.0f;
            if (moving) {
                const float* gate = gates + quarter * GATES + unit;  // write, forget, candidate, show
                c = gate[WIDTH] * c + gate[0] * gate[2 * WIDTH];
                shown = gate[3 * WIDTH] * tanhf(c);
                h[me] = shown + h_noise;
                c += c_noise;
            }
            outputs[t * per_step + at] = shown;
            all_h[(t + 1) * per_step + at] = h[me];
            all_c[(t + 1) * per_step + at] = c;
        }
        __syncthreads();  // every h is written, and nobody still reads the gates
    }
}

// The same two halves, in the other order, from the last step to the first. The matrix's own
// gradient needs no loop, so sequence.py leaves it to cuBLAS.
extern "C" __global__ void __launch_bounds__(GATES, 1) sequence_backward(
    Index steps, Index rows,
    const float* __restrict__ all_gates,
    const float* __restrict__ matrix,     // (WIDTH, GATES): W_hh's four square blocks, side by side
    const float* __restrict__ all_c,
    const bool* __restrict__ active,
    const float* __restrict__ d_outputs,
    float* __restrict__ d_end_h,          // (rows, WIDTH): of the last h, and then of the first
    float* __restrict__ d_end_c,          // likewise
    float* __restrict__ d_all_gates) {    // (steps, rows, GATES), before their sigmoid or tanh
    __shared__ __align__(16) float d_gates[ROWS * GATES], shares[ROWS * GATES];
    const int me = threadIdx.x, quarter = me / WIDTH, unit = me % WIDTH;
    const Index row = (Index)blockIdx.x * ROWS + quarter;
    const Index at = row * WIDTH + unit, per_step = rows * WIDTH;
    const bool owner = quarter < ROWS && row < rows;
    float d_h = owner ? d_end_h[at] : 0.0f, d_c = owner ? d_end_c[at] : 0.0f;

    for (Index t = steps - 1; t >= 0; t--) {
        const Index first_gate = (t * rows + row) * GATES + unit;
        float d[4] = {}, sums[ROWS];
        if (owner && (!active || active[t * rows + row])) {  // a held row hands d_h and d_c on
            const float* gate = all_gates + first_gate;
            const float write = gate[0], forget = gate[WIDTH], candidate = gate[2 * WIDTH];
            const float show = gate[3 * WIDTH], c = all_c[t * per_step + at];
            const float squashed = tanhf(forget * c + write * candidate);  // without the noise
            const float d_shown = d_outputs[t * per_step + at] + d_h;
            const float d_cell = d_c + d_shown * show * (1.0f - squashed * squashed);
            d[0] = d_cell * candidate * write * (1.0f - write);
            d[1] = d_cell * c * forget * (1.0f - forget);
            d[2] = d_cell * write * (1.0f - candidate * candidate);
            d[3] = d_shown * squashed * show * (1.0f - show);
            d_h = 0.0f;
            d_c = d_cell * forget;
        }
        for (int g = 0; g < 4; g++) {
            if (quarter < ROWS) d_gates[quarter * GATES + g * WIDTH + unit] = d[g];
            if (owner) d_all_gates[first_gate + g * WIDTH] = d[g];
        }
        __syncthreads();  // every d_gate is written, and nobody still reads the shares

        // d_h is d_gates times W_hh. Each quarter of the block works out one gate's share of it.
        multiply(matrix, d_gates + quarter * WIDTH, GATES, sums);
        for (int r = 0; r < ROWS; r++) shares[r * GATES + me] = sums[r];
        __syncthreads();  // every share is written, and nobody still reads d_gates

        if (owner)
            for (int g = 0; g < 4; g++) d_h += shares[quarter * GATES + g * WIDTH + unit];
    }
    if (owner) {
        d_end_h[at] = d_h;
        d_end_c[at] = d_c;
    }
}
