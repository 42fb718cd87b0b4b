; Drawing, waiting and random numbers for any PC. i386.asm has the same routines.

section .text

; AX = a random number below AX, by Borland's generator.
routine _random, bx, cx, dx
    mov cx, ax
    mov ax, 4E35h
    mul word [_seed + 2]
    mov bx, ax
    mov ax, 015Ah
    mul word [_seed]
    add bx, ax
    mov ax, 4E35h
    mul word [_seed]
    add ax, 1
    adc dx, bx
    mov [_seed], ax
    mov [_seed + 2], dx
    mov ax, dx
    shl ax, 1
    mul cx
    mov ax, dx
    return

; Waits AX milliseconds by watching timer 0.
routine _delay, ax, bx, cx, dx
    mov dx, COUNTS_PER_MS
    mul dx
    mov cx, ax
    call _read_timer
.poll:
    mov bx, ax
    call _read_timer
    neg bx
    add bx, ax
    sub cx, bx
    sbb dx, 0
    jnc .poll
    return

; Decodes the open file's run-length pixels into segment AX.
routine _decode_pixels, ax, cx, di, es
    mov es, ax
    xor di, di
.run:
    call _getc
    mov cx, 1
    cmp al, RUN
    jb .store
    sub al, RUN
    mov cl, al
    call _getc
.store:
    rep stosb
    cmp di, WIDTH * HEIGHT
    jb .run
    return

; Copies the picture in segment AX to the screen.
routine _show_picture, cx, si, di, ds, es
    mov ds, ax
    mov cx, VIDEO
    mov es, cx
    xor si, si
    xor di, di
    mov cx, WIDTH * HEIGHT / 2
    rep movsw
    return

; Shows CX colours of the palette, from colour AL, at the present light.
routine _set_colours, ax, cx, dx, si
    mov dx, 3C8h
    out dx, al
    inc dx
    mov ah, 3
    mul ah
    add ax, _palette
    mov si, ax
.colour:
%rep 3
    lodsb
    mul byte [_light]
    shl ax, 1                           ; 8 bits times 5 bits of light, down to the DAC's 6
    mov al, ah
    out dx, al
%endrep
    loop .colour
    return

; Fills CX by DX pixels at DI with colour AL.
routine _fill, bx, cx, dx, di, es
    mov bx, VIDEO
    mov es, bx
    mov bx, cx
.row:
    mov cx, bx
    rep stosb
    sub di, bx
    add di, WIDTH
    dec dx
    jnz .row
    return

; Draws character AL of the BIOS font at DI in colour AH.
routine _draw_glyph, ax, bx, cx, dx, si, di, ds, es
    mov bx, VIDEO
    mov es, bx
    lds si, [_font]
    mov bl, ah
    mov ah, GLYPH
    mul ah
    add si, ax
    mov dx, GLYPH
.row:
    lodsb
    mov cx, GLYPH
.pixel:
    shl al, 1
    jnc .clear
    mov [es:di], bl
.clear:
    inc di
    loop .pixel
    add di, WIDTH - GLYPH
    dec dx
    jnz .row
    return

; BX = where cell or tile number BX begins, on the screen or on the sheet.
routine _cell_offset, ax, dx
    mov ax, bx
    mov dl, COLUMNS
    div dl
    mov bl, ah
    mov ah, TILE
    mul ah
    xchg ax, bx
    mov ah, TILE
    mul ah
    xchg ax, bx
    mov dx, WIDTH
    mul dx
    add bx, ax
    return

; Draws tile AL in cell BX, under tile AH unless that is 0.
routine _draw_tiles, ax, bx, cx, dx, si, di, ds, es
    call _cell_offset
    mov di, bx
    xor bh, bh
    mov bl, al
    call _cell_offset
    mov si, bx
    xor bh, bh
    mov bl, ah
    call _cell_offset
    mov ds, [_sheet]
    mov cx, VIDEO
    mov es, cx
    mov dx, TILE
.row:
    mov cx, TILE
    test ah, ah
    jnz .pixel
    rep movsb
    jmp .next_row
.pixel:
    lodsb
    cmp byte [bx], 0
    je .store
    mov al, [bx]
.store:
    stosb
    inc bx
    loop .pixel
.next_row:
    add bx, WIDTH - TILE
    add si, WIDTH - TILE
    add di, WIDTH - TILE
    dec dx
    jnz .row
    return
