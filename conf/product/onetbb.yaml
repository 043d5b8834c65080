key: onetbb
name: oneTBB
description: A C++ library for task parallelism on multi-core processors.
repo: uxlfoundation/oneTBB
context7_id: /uxlfoundation/onetbb
tag_aliases: [tbb]
