key: onednn
name: oneDNN
description: A library of primitives for deep-learning frameworks on CPUs and GPUs.
repo: uxlfoundation/oneDNN
tag_aliases: [dnnl]
