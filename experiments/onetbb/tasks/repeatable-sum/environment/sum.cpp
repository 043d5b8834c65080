#include <functional>
#include <numeric>
#include <vector>

#include <tbb/tbb.h>

double total(const std::vector<double>& values) {
    using Range = tbb::blocked_range<const double*>;
    return tbb::parallel_reduce(
        Range(values.data(), values.data() + values.size(), 1024), 0.0,
        [](const Range& part, double sum) { return std::accumulate(part.begin(), part.end(), sum); },
        std::plus<double>());
}
