# Two functions, each with a cold part, as profile-guided optimisation leaves them.
	.text
	.globl entry
entry:	.fill 16, 1, 0x90
hidden:	.fill 16, 1, 0x90
entry_cold: .fill 16, 1, 0x90
hidden_cold: .fill 16, 1, 0x90
end:

	.section .xdata, "dr"
	.p2align 2
plain:	.byte 1, 0, 0, 0
chained: .byte 0x21, 0, 1, 0, 0, 0, 0, 0 # one unwind code, padded, then the function's own entry
	.rva entry, hidden, plain

	.section .pdata, "dr"
	.p2align 2
	.rva entry, hidden, plain
hidden_entry:
	.rva hidden, entry_cold, plain
	.rva entry_cold, hidden_cold, chained
	.rva hidden_cold, end, hidden_entry + 1
