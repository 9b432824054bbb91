// C++ names of each kind, with 20 ms in each of five functions.
#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "tests/workloads/names/steps.h"

namespace
{
// Both inlined and, through the pointer below, out of line. gcc gives it no linkage name.
inline __attribute__((always_inline)) uint64_t local_step(unsigned long value)
{
    return middle_step(value);
}
} // namespace

uint64_t (*volatile out_of_line)(unsigned long) = local_step;

namespace shop
{
template <typename Item, int count> struct Shelf {
    static SEPARATE uint64_t fill(uint64_t value)
    {
        auto once = [](uint64_t from) __attribute__((always_inline))
        {
            return local_step(from);
        };

        for (uint64_t end = thread_cpu_us() + 20000; thread_cpu_us() < end;)
            value = once(value);
        return value;
    }
};

SEPARATE void overloaded(int us)
{
    burn_us(us);
}

SEPARATE void overloaded(double ms)
{
    burn_us(ms * 1000);
}

template <typename Result> SEPARATE Result returns(Result us)
{
    burn_us(us);
    return us;
}

template <int... numbers> SEPARATE void long_name(std::integer_sequence<int, numbers...>)
{
    burn_us(20000);
}
} // namespace shop

int main(int argc, char **argv)
{
    std::vector<std::string> words(argv, argv + argc);
    std::map<std::string, int> counts;

    std::sort(words.begin(), words.end(), [](auto &a, auto &b) { return a.size() < b.size(); });
    for (auto &word : words)
        counts[word]++;
    shop::overloaded(20000);
    shop::overloaded(20.0);
    shop::returns(20000L);
    shop::long_name(std::make_integer_sequence<int, 400>());
    return shop::Shelf<char, 3>::fill(counts.size() + 2) == 0;
}
