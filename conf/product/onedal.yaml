key: onedal
name: oneDAL
description: A C++ library of machine-learning and data-analytics algorithms.
repo: uxlfoundation/oneDAL
tag_aliases: [daal, sklearnex]
