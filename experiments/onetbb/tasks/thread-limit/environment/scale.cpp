#include <vector>

#include <tbb/tbb.h>

void scale(std::vector<double>& values, double factor, int threads) {
    tbb::task_scheduler_init limit(threads);
    tbb::parallel_for(std::size_t(0), values.size(), [&](std::size_t i) { values[i] *= factor; });
}
