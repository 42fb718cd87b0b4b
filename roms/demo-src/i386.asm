; The routines of i8086.asm as someone else might write them, with 386 instructions.
; They leave the same pictures, but draw them in another order and at another speed.

; %1 = where cell or tile number %2 begins. Spoils EDX.
%macro locate 2
    movzx edx, %2
    imul %1, dx, TILE
    shr dx, 5
    imul dx, WIDTH * (TILE - 1)
    add %1, dx
%endmacro

section .text

routine _draw_tiles, ecx, edx, si, di, bp, es, fs
    push VIDEO
    pop es
    mov fs, [_sheet]
    locate di, bx
    locate si, al
    mov cx, WIDTH * (TILE - 1)
.ground_row:
    push bx
    mov bx, cx
    mov edx, [fs:si + bx]
    mov [es:di + bx], edx
    mov edx, [fs:si + bx + 4]
    mov [es:di + bx + 4], edx
    mov dx, [fs:si + bx + 8]
    mov [es:di + bx + 8], dx
    pop bx
    sub cx, WIDTH
    jns .ground_row
    test ah, ah
    jz .done
    locate si, ah
    mov cx, TILE
.column:
    mov bp, WIDTH * (TILE - 1) - 1
    add bp, cx
.pixel:
    mov dl, [fs:si + bp]
    test dl, dl
    jz .clear
    mov [es:di + bp], dl
.clear:
    sub bp, WIDTH
    jns .pixel
    loop .column
.done:
    return

routine _draw_glyph, bx, cx, dx, si, es, fs
    push VIDEO
    pop es
    lfs si, [_font]
    movzx bx, al
    shl bx, 3
    add si, bx
    mov bx, xy(GLYPH - 1, 0)
.row:
    movzx cx, byte [fs:si]
.pixel:
    bsf dx, cx
    jz .next_row
    btr cx, dx
    sub bx, dx
    mov [es:di + bx], ah
    add bx, dx
    jmp .pixel
.next_row:
    inc si
    add bx, WIDTH
    cmp bx, WIDTH * GLYPH
    jb .row
    return

routine _fill, bx, cx, di, es
    push VIDEO
    pop es
.column:
    imul bx, dx, WIDTH
.pixel:
    sub bx, WIDTH
    mov [es:di + bx], al
    jnz .pixel
    inc di
    loop .column
    return

routine _set_colours, eax, bx, cx, dx, si, di
    mov dx, 3C8h
    out dx, al
    movzx eax, al
    lea si, [eax + 2 * eax + _palette]
    imul cx, 3
    movzx di, byte [_light]
    xor bx, bx
.scale:
    movzx ax, byte [si + bx]
    imul ax, di
    shr ax, 7
    mov [_scaled + bx], al
    inc bx
    cmp bx, cx
    jb .scale
    mov si, _scaled
    inc dx
    rep outsb
    return

routine _show_picture, cx, si, di, ds, es
    mov ds, ax
    push VIDEO
    pop es
    mov si, WIDTH * HEIGHT - 4
    mov di, si
    mov cx, WIDTH * HEIGHT / 4
    std
    rep movsd
    cld
    return

routine _decode_pixels, ax, cx, di, gs
    mov gs, ax
    xor di, di
    xor cx, cx
.pixel:
    jcxz .next_run
    mov [gs:di], al
    dec cx
    inc di
    cmp di, WIDTH * HEIGHT
    jne .pixel
    return
.next_run:
    inc cx
    call _getc
    cmp al, RUN
    jb .pixel
    movzx cx, al
    sub cx, RUN
    call _getc
    jmp .pixel

routine _delay, eax, ebx, ecx
    movzx ecx, ax
    imul ecx, COUNTS_PER_MS
    call _read_timer
    movzx eax, ax
    add ecx, eax
.poll:
    mov bx, ax
    call _read_timer
    cmp ax, bx
    jae .no_wrap
    sub ecx, 10000h
.no_wrap:
    cmp eax, ecx
    jle .poll
    return

routine _random, edx
    imul edx, [_seed], 015A4E35h
    inc edx
    mov [_seed], edx
    add edx, edx
    shr edx, 17
    movzx eax, ax
    imul eax, edx
    shr eax, 15
    return

section .bss
_scaled:    resb 768
