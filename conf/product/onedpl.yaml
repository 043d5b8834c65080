key: onedpl
name: oneDPL
description: C++ parallel algorithms for CPUs and SYCL devices.
repo: uxlfoundation/oneDPL
tag_aliases: [dpl]
