#include <list>
#include <string>

#include <tbb/tbb.h>

std::size_t letters(const std::list<std::string>& words) {
    tbb::atomic<std::size_t> count{0};
    tbb::parallel_do(words.begin(), words.end(), [&](const std::string& word) { count += word.size(); });
    return count;
}
