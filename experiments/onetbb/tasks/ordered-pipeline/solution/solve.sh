#!/bin/bash
sed -i 's/filter::/filter_mode::/; s/serial_out_of_order/serial_in_order/' /app/squares.cpp
