// Matrix products with a thread for each result. The program defines Element, the Working type and
// THREADS. The walk has the start of a row of `left`, and of a column of `right`.

struct Products { Offset size, length, left_step, right_step; Walk<2> walk; };

extern "C" __global__ void __launch_bounds__(THREADS)
matmul(Element* __restrict__ out, const Element* left, const Element* right, const Products work) {
  const Offset number = Offset(blockIdx.x) * THREADS + threadIdx.x;
  if (number >= work.size) return;
  Offset starts[2];
  work.walk.locate(number, starts);
  Working total = convert<Working>(0);
  _Pragma("unroll 4") for (Offset i = 0; i < work.length; ++i) {
    total = total + convert<Working>(left[starts[0] + i * work.left_step]) * convert<Working>(right[starts[1] + i * work.right_step]);
  }
  out[number] = convert<Element>(total);
}
