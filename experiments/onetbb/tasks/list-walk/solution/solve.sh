#!/bin/bash
sed -i '1i #include <atomic>
s/tbb::atomic/std::atomic/; s/parallel_do/parallel_for_each/' /app/words.cpp
