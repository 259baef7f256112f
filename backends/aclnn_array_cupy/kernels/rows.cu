// Elementwise work on slices and broadcasts, where the output's rows are whole packs. The program
// defines their WIDTH, and the ROW_LOADS of the operands.

extern "C" __global__ void __launch_bounds__(THREADS) rows(Result* out, EACH(PARAMETER) const Sweep work) {
  sweep<WIDTH, ROW_LOADS>(out, EACH(ARGUMENT) work);
}
