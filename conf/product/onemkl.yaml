key: onemkl
name: oneMKL
description: Intel's library of BLAS, LAPACK, FFT, vector maths and random numbers.
tag_aliases: [mkl]
