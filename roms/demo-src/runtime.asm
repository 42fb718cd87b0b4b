; What a C library would give: start-up, keys, sound, the timer and files.

TIMER_HERTZ     equ 1193181
; Timer 0 in mode 3 counts down by two each clock.
COUNTS_PER_MS   equ 2386
BUFFER_SIZE     equ 512

section .text

_start:
    mov ax, DGROUP                      ; the program's one relocation
    mov ds, ax
    mov bx, 10h + DGROUP + (DATA_SIZE + BSS_SIZE) / 16
    dos 4Ah                             ; ES is still the PSP
    push ds
    pop es
    cld
    mov di, bss_start
    mov cx, BSS_SIZE
    xor al, al
    rep stosb
    call _main
    xor al, al
_exit:
    dos 4Ch

; Ends the program with the message at DX.
routine _fatal
    call _text_mode
    dos 09h
    mov al, 1
    jmp _exit

routine _text_mode, ax
    mov ax, 0003h
    int 10h
    return

; AX = the segment of a new buffer as large as the screen.
routine _allocate_picture, bx, dx
    mov bx, paragraphs(WIDTH * HEIGHT)
    dos 48h
    mov dx, _no_memory_message
    jc _fatal
    return

; ZF is clear if a key is waiting.
routine _kbhit, ax
    dos 0Bh
    test al, al
    return

; AX = the next key: a character in upper case, or a scan code in AH.
routine _getch
    dos 07h
    test al, al
    jnz .character
    dos 07h
    mov ah, al
    xor al, al
    return
.character:
    xor ah, ah
    cmp al, 'a'
    jb .done
    sub al, 'a' - 'A'
.done:
    return

; AX = the next key, leaving out those typed before now.
routine _fresh_key
    call _kbhit
    jz _getch
    call _getch
    jmp _fresh_key

; Starts a tone of AX hertz, or stops the tone if AX is 0.
routine _sound, ax, bx, dx
    mov bx, ax
    in al, 61h
    test bx, bx
    jnz .tone
    and al, ~3
    out 61h, al
    return
.tone:
    test al, 3
    jnz .divisor
    or al, 3
    out 61h, al
    mov al, 0B6h
    out 43h, al
.divisor:
    mov dx, TIMER_HERTZ >> 16
    mov ax, TIMER_HERTZ & 0FFFFh
    div bx
    out 42h, al
    mov al, ah
    out 42h, al
    return

; Plays the pairs of hertz and milliseconds at SI, up to a pitch of 0.
routine _play_tune, ax, si
.note:
    lodsw
    call _sound
    test ax, ax
    jz .done
    lodsw
    call _delay
    jmp .note
.done:
    return

; AX = timer 0, complemented so that it counts up.
routine _read_timer
    pushf
    cli
    xor al, al
    out 43h, al
    in al, 40h
    mov ah, al
    in al, 40h
    popf
    xchg al, ah
    not ax
    return

; Opens the data file named at DX, or ends the program.
routine _open, ax, dx, si
    mov ax, 3D00h
    int 21h
    mov [_file], ax
    mov word [_buffer_next], _buffer + BUFFER_SIZE
    jc .missing
    return
.missing:
    call _text_mode
    mov si, dx
.letter:
    mov dl, [si]
    inc si
    dos 02h
    cmp byte [si], 0
    jne .letter
    mov dx, _missing_message
    dos 09h
    mov al, 1
    jmp _exit

; Moves to offset CX:DX from origin AL.
routine _seek, ax, bx, dx
    mov bx, [_file]
    dos 42h
    return

; Reads CX bytes to DX.
routine _read, ax, bx
    mov bx, [_file]
    dos 3Fh
    return

routine _close, ax, bx
    mov bx, [_file]
    dos 3Eh
    return

; AL = the file's next byte.
routine _getc, si
    mov si, [_buffer_next]
    cmp si, _buffer + BUFFER_SIZE
    jb .ready
    push cx
    push dx
    mov si, _buffer
    mov dx, si
    mov cx, BUFFER_SIZE
    call _read
    pop dx
    pop cx
.ready:
    lodsb
    mov [_buffer_next], si
    return

section .data
_missing_message:   db " is missing. Run Glimmer from its own folder.", 13, 10, "$"
_no_memory_message: db "Glimmer needs 140 KB of free memory.", 13, 10, "$"

section .bss
_file:              resw 1
_buffer_next:       resw 1
_buffer:            resb BUFFER_SIZE
