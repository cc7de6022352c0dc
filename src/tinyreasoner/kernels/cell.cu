// The LSTM cell with hidden-state noise and a row mask, fused. Read twin.py first.
//
// cuBLAS has already done the two matrix products. What is left is elementwise, and in PyTorch it
// is fifteen launches that each pass their result through GPU memory. Here it is one launch, and
// the intermediate values stay in registers.
//
// One thread owns one unit of one row: its four gates, its h and its c. Threads share nothing, and
// neighbours touch neighbouring addresses, so loads coalesce.
//
// There are no headers, so NVRTC compiles this with no toolkit. Every argument is eight bytes
// wide, which is what launch.py packs.

typedef long long Index;

struct Gates {
    float write, forget, candidate, show;
};

__device__ inline float sigmoid(float x) { return 1.0f / (1.0f + expf(-x)); }

// A row holds `width` values of each gate in turn. `at` is this unit's place in the first.
__device__ inline Gates activate(const float* from_input, const float* from_hidden, Index at,
                                 Index width) {
    return {
        sigmoid(from_input[at] + from_hidden[at]),
        sigmoid(from_input[at + width] + from_hidden[at + width]),
        tanhf(from_input[at + 2 * width] + from_hidden[at + 2 * width]),
        sigmoid(from_input[at + 3 * width] + from_hidden[at + 3 * width]),
    };
}

extern "C" __global__ void cell_forward(
    Index rows, Index width,
    const float* __restrict__ from_input,   // (rows, 4 * width)
    const float* __restrict__ from_hidden,  // (rows, 4 * width)
    const float* __restrict__ h,            // (rows, width), like all that has no note
    const float* __restrict__ c,
    const float* __restrict__ noise,        // (2, rows, width), or null
    const bool* __restrict__ active,        // (rows,), or null
    float* __restrict__ output,
    float* __restrict__ next_h,
    float* __restrict__ next_c) {
    Index unit = (Index)blockIdx.x * blockDim.x + threadIdx.x;
    if (unit >= rows * width) return;
    Index row = unit / width;
    if (active && !active[row]) {
        output[unit] = 0.0f;
        next_h[unit] = h[unit];
        next_c[unit] = c[unit];
        return;
    }
    Gates gate = activate(from_input, from_hidden, unit + 3 * row * width, width);
    float cell = gate.forget * c[unit] + gate.write * gate.candidate;
    float shown = gate.show * tanhf(cell);
    output[unit] = shown;
    next_h[unit] = noise ? shown + noise[unit] : shown;
    next_c[unit] = noise ? cell + noise[rows * width + unit] : cell;
}

// d_x is the loss's gradient with respect to x. The gates are computed again rather than stored:
// arithmetic is cheaper than memory traffic. Noise is only added, so it plays no part here.
extern "C" __global__ void cell_backward(
    Index rows, Index width,
    const float* __restrict__ from_input,
    const float* __restrict__ from_hidden,
    const float* __restrict__ c,
    const bool* __restrict__ active,
    const float* __restrict__ d_output,
    const float* __restrict__ d_next_h,
    const float* __restrict__ d_next_c,
    float* __restrict__ d_gates,  // (rows, 4 * width): for from_input and from_hidden alike
    float* __restrict__ d_h,      // only a held row's; the rest reaches h through from_hidden
    float* __restrict__ d_c) {
    Index unit = (Index)blockIdx.x * blockDim.x + threadIdx.x;
    if (unit >= rows * width) return;
    Index row = unit / width;
    Index at = unit + 3 * row * width;
    if (active && !active[row]) {
        for (int gate = 0; gate < 4; gate++) d_gates[at + gate * width] = 0.0f;
        d_h[unit] = d_next_h[unit];
        d_c[unit] = d_next_c[unit];
        return;
    }
    Gates gate = activate(from_input, from_hidden, at, width);
    float squashed = tanhf(gate.forget * c[unit] + gate.write * gate.candidate);
    float d_shown = d_output[unit] + d_next_h[unit];
    float d_cell = d_next_c[unit] + d_shown * gate.show * (1.0f - squashed * squashed);
    // sigmoid' = s (1 - s) and tanh' = 1 - t^2
    d_gates[at] = d_cell * gate.candidate * gate.write * (1.0f - gate.write);
    d_gates[at + width] = d_cell * c[unit] * gate.forget * (1.0f - gate.forget);
    d_gates[at + 2 * width] = d_cell * gate.write * (1.0f - gate.candidate * gate.candidate);
    d_gates[at + 3 * width] = d_shown * squashed * gate.show * (1.0f - gate.show);
    d_h[unit] = 0.0f;
    d_c[unit] = d_cell * gate.forget;
}
