#include <vector>

#include <tbb/tbb.h>

std::vector<long> squares(long count) {
    std::vector<long> results;
    long next = 0;
    auto read = [&](tbb::flow_control& control) {
        if (next == count) control.stop();
        return next++;
    };
    auto square = [](long n) { return n * n; };
    auto write = [&](long n) { results.push_back(n); };
    tbb::parallel_pipeline(8, tbb::make_filter<void, long>(tbb::filter::serial_in_order, read) &
                                  tbb::make_filter<long, long>(tbb::filter::parallel, square) &
                                  tbb::make_filter<long, void>(tbb::filter::serial_out_of_order, write));
    return results;
}
