// The one launch after a call to cuSOLVER or cuBLAS. It follows screening.cu. Each kernel gives NaN
// for the matrices that `screen` flagged in any of their `parts`, or for which `info` is not zero.

template <class T> DEVICE T spoiled(T) { return __uint_as_float(0x7fc00000); }
template <class T> DEVICE Complex<T> spoiled(Complex<T> a) { return {spoiled(a.re), spoiled(a.im)}; }

template <class T> DEVICE T conjugate(T a) { return a; }
template <class T> DEVICE Complex<T> conjugate(Complex<T> a) { return {a.re, -a.im}; }

// The sign, with 1 for a zero.
template <class T> DEVICE T phase(T a) { return a != a ? a : a < 0 ? -1 : 1; }
template <class T> DEVICE Complex<T> phase(Complex<T> a) {
  const T size = fabs(a);
  return size == 0 ? Complex<T>{1, 0} : Complex<T>{a.re / size, a.im / size};
}

// The library may leave anything above the diagonal.
extern "C" __global__ void __launch_bounds__(THREADS)
finish_cholesky(Element* factors, bool* failed, const bool* nonfinite, const int* info, Split split, i64 order) {
  const Share share(split);
  const bool bad = share.any(nonfinite, share.item, split.parts), stopped = info[share.item];
  if (share.leads()) failed[share.item] = stopped && !bad;
  Element* mine = factors + share.item * split.size;
  for (i64 i = share.first; i < share.end; i += share.team) {
    if (i % order > i / order) mine[i] = convert<Element>(0);
    else if (bad || stopped) mine[i] = spoiled(Element());
  }
}

// Makes the solved vectors the columns of matrices. `each` of them share one factorisation.
// `nonfinite_sides` may be null.
extern "C" __global__ void __launch_bounds__(THREADS)
finish_solutions(Element* __restrict__ out, bool* __restrict__ singular, const Element* __restrict__ sides,
                 const bool* nonfinite_sides, const bool* nonfinite, const int* info, Split split,
                 i64 parts, i64 each, i64 columns) {
  const Share share(split);
  const i64 side = share.item, matrix = side / each;
  const bool bad = share.any(nonfinite, matrix, parts), met_zero = info[matrix];
  const bool bad_side = nonfinite_sides && share.any(nonfinite_sides, side, split.parts);
  if (share.leads() && side % each == 0) singular[matrix] = met_zero && !bad;
  out += side / columns * columns * split.size + side % columns;
  for (i64 i = share.first; i < share.end; i += share.team) {
    out[i * columns] = bad || met_zero || bad_side ? spoiled(Element()) : sides[side * split.size + i];
  }
}

// The signs and logarithms from LU factors, or the determinants if `logs` is null. The split is
// of the diagonals, each in one part.
extern "C" __global__ void __launch_bounds__(THREADS)
finish_determinants(Given* out, Real* logs, const Element* factors, const int* swaps, const bool* nonfinite,
                    const int* info, Split split, i64 parts) {
  const Share share(split);
  const i64 matrix = share.item, order = split.size;
  Element sign = convert<Element>(1);
  double logarithm = 0;
  for (i64 i = share.first; i < share.end; i += share.team) {
    const Element pivot = factors[(matrix * order + i) * order + i];
    sign = sign * phase(swaps[matrix * order + i] == i + 1 ? pivot : -pivot);
    logarithm += log(double(fabs(pivot)));
  }
  sign = share.product(sign);
  logarithm = share.sum(logarithm);
  const bool bad = share.any(nonfinite, matrix, parts);
  if (!share.leads()) return;
  if (info[matrix]) sign = convert<Element>(0), logarithm = -__uint_as_float(0x7f800000);
  if (logs) logs[matrix] = bad ? spoiled(Real()) : logarithm;
  else sign = sign * convert<Element>(exp(logarithm));
  out[matrix] = bad ? spoiled(Given()) : convert<Given>(sign);
}

// Matrices as a library left them.
struct Strided {
  const Element* start;
  i64 matrix_step, row_step, column_step, is_conjugated;

  DEVICE Element at(i64 matrix, i64 row, i64 column) const {
    const Element value = start[matrix * matrix_step + row * row_step + column * column_step];
    return is_conjugated ? conjugate(value) : value;
  }
};

// The left factor is `rows` by `left_vectors`, and the right one `right_vectors` by `columns`.
// The first `pairs` of their vectors belong together. Either may have no vectors.
struct Factors { i64 rows, left_vectors, right_vectors, columns, pairs, vectors, is_triangular; };

// Makes the factors row-major, and fixes the sign of each pair of vectors by the rules of
// aclnn_array/_api/standard/linalg.py. A team takes one pair. `values` and `info` may be null.
extern "C" __global__ void __launch_bounds__(THREADS)
finish_vectors(Element* __restrict__ left_out, Real* values, Element* __restrict__ right_out, bool* failed,
               Strided left, Strided right, const bool* nonfinite, const int* info, Split split, i64 parts,
               Factors shape) {
  const Share share(split);
  const i64 matrix = share.item / shape.vectors, j = share.item % shape.vectors;
  const bool nonfinite_matrix = share.any(nonfinite, matrix, parts), stopped = info && info[matrix];
  const bool bad = nonfinite_matrix || stopped, is_paired = j < shape.pairs;
  const i64 rows = share.exists && j < shape.left_vectors ? shape.rows : 0;
  const i64 columns = share.exists && j < shape.right_vectors ? shape.columns : 0;
  if (share.leads() && j == 0 && info) failed[matrix] = stopped && !nonfinite_matrix;
  if (share.leads() && is_paired && values && bad) values[matrix * shape.pairs + j] = spoiled(Real());

  Element turn = convert<Element>(0);
  if (shape.is_triangular) {
    if (is_paired) turn = right.at(matrix, j, j);
  } else {
    for (i64 i = share.lane; is_paired && i < rows; i += share.team) {
      turn = turn + convert<Element>(2 + cos(double(i * i))) * conjugate(left.at(matrix, i, j));
    }
    turn = share.sum(turn);
  }
  turn = phase(turn);

  for (i64 i = share.lane; i < rows; i += share.team) {
    left_out[(matrix * rows + i) * shape.left_vectors + j] = bad ? spoiled(turn) : left.at(matrix, i, j) * turn;
  }
  for (i64 i = share.lane; i < columns; i += share.team) {
    const Element value = bad ? spoiled(turn) : right.at(matrix, j, i) * conjugate(turn);
    right_out[(matrix * shape.right_vectors + j) * columns + i] = shape.is_triangular && i < j ? convert<Element>(0) : value;
  }
}
