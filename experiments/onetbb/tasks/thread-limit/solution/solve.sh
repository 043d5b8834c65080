#!/bin/bash
sed -i 's/task_scheduler_init limit(/global_control limit(tbb::global_control::max_allowed_parallelism, /' /app/scale.cpp
