key: onemath
name: oneMath
description: SYCL interfaces to BLAS, LAPACK, FFT and random numbers, over several vendors' libraries.
repo: uxlfoundation/oneMath
tag_aliases: [onemkl-interfaces]
