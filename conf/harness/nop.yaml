kind: nop
