#!/bin/bash
sed -i 's/parallel_reduce/parallel_deterministic_reduce/' /app/sum.cpp
