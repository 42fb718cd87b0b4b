; Glimmer: a glow-worm gathers dewdrops in six night gardens.
;
; A small-model MZ program. build.py defines the tile, colour and LEVELS.DAT constants, and:
;   REBUILT  the same behaviour from 386 code, laid out in another order
;   FAULTY   one planted fault, for `ibidem compare` to find
;
; The routines of runtime.asm, i8086.asm and i386.asm keep every register except a result in AX.
; Those of screens.asm and game.asm keep none. DS, ES and SS are DGROUP between calls.

bits 16

WIDTH       equ 320
HEIGHT      equ 200
VIDEO       equ 0A000h
COLUMNS     equ WIDTH / TILE
CELLS       equ COLUMNS * HEIGHT / TILE
GLYPH       equ 8
FULL_LIGHT  equ 32
DATA_SIZE   equ 768
STACK_SIZE  equ 1024

KEY_ENTER   equ 13
KEY_ESC     equ 27

; Clockwise, so that two opposite directions differ in bit 1.
RIGHT       equ 0
DOWN        equ 1
LEFT        equ 2
UP          equ 3

%define xy(x, y) ((y) * WIDTH + (x))
%define paragraphs(bytes) (((bytes) + 15) / 16)

; Opens a routine, and saves the registers listed until `return`.
%macro routine 1-*
%1:
    %assign saved_count 0
    %rep %0 - 1
        %rotate 1
        push %1
        %xdefine saved_%[saved_count] %1
        %assign saved_count saved_count + 1
    %endrep
%endmacro

%macro return 0
    %assign restored saved_count
    %rep saved_count
        %assign restored restored - 1
        pop saved_%[restored]
    %endrep
    ret
%endmacro

%macro dos 1
    mov ah, %1
    int 21h
%endmacro

section .header start=0
section .text follows=.header align=16 vstart=0
code_start:
section .data follows=.text align=16 vstart=0
data_start:
section .bss nobits start=DATA_SIZE
bss_start:

%ifdef REBUILT
    cpu 386
    %include "i386.asm"
    %include "game.asm"
    %include "screens.asm"
    %include "runtime.asm"
%else
    cpu 8086
    %include "runtime.asm"
    %include "i8086.asm"
    %include "screens.asm"
    %include "game.asm"
%endif

section .text
    align 16
CODE_SIZE   equ $ - code_start
section .data
    times DATA_SIZE - ($ - data_start) db 0
section .bss
    alignb 16
_stack:     resb STACK_SIZE
BSS_SIZE    equ $ - bss_start

HEADER_SIZE equ 32
FILE_SIZE   equ HEADER_SIZE + CODE_SIZE + DATA_SIZE
DGROUP      equ CODE_SIZE / 16

section .header
    db "MZ"
    dw FILE_SIZE % 512, (FILE_SIZE + 511) / 512
    dw 1                                ; relocations
    dw HEADER_SIZE / 16
    dw BSS_SIZE / 16, 0FFFFh            ; least and most extra memory
    dw DGROUP, DATA_SIZE + BSS_SIZE     ; SS:SP
    dw 0                                ; checksum
    dw _start, 0                        ; IP, CS
    dw 1Ch, 0                           ; relocation table, overlay
    dw _start + 1, 0
