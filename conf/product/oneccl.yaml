key: oneccl
name: oneCCL
description: Collective communication for distributed deep learning.
repo: uxlfoundation/oneCCL
tag_aliases: [ccl]
