key: oneck
name: oneAPI Construction Kit
description: A framework for bringing OpenCL and SYCL to new accelerators.
repo: uxlfoundation/oneapi-construction-kit
tag_aliases: [construction-kit]
