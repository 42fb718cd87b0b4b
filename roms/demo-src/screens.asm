; The logo, the title, the menu and the best score.

FADE_STEP_MS    equ 12
PANEL_WIDTH     equ 160
PANEL_LEFT      equ (WIDTH - PANEL_WIDTH) / 2
MENU_TOP        equ 112
LINE            equ 13

MENU_PLAY       equ 0
MENU_PACE       equ 1
MENU_GARDEN     equ 2
MENU_QUIT       equ 3
PACES           equ 4
PACE_NAME_SIZE  equ 5

section .text

routine _main
    mov ax, 1A00h
    int 10h
    mov dx, _no_vga_message
    cmp al, 1Ah
    jne _fatal
    call _allocate_picture
    mov [_title], ax
    call _allocate_picture
    mov [_sheet], ax
    call _load_best
    mov ax, 0013h
    int 10h
    push es
    mov ax, 1130h
    mov bh, 3
    int 10h
    mov [_font], bp
    mov [_font + 2], es
    pop es
    call _show_logo
    mov dx, _title_name
    mov ax, [_title]
    mov si, _title_palette
    call _load_picture
    call _show_title
    mov dx, _sheet_name
    mov ax, [_sheet]
    mov si, _sheet_palette
    call _load_picture
    call _getch
    dos 2Ch
    mov [_seed], cl                     ; the minute
.menu:
    call _menu
    jc .quit
    call _play
    call _fade_out
    call _show_title
    jmp .menu
.quit:
    call _fade_out
    jmp _text_mode

; Loads the SCR file named at DX: its pixels to segment AX, its palette to SI.
routine _load_picture
    call _open
    call _decode_pixels
    mov al, 2
    mov cx, -1
    mov dx, -769
    call _seek
    mov cx, 768
    mov dx, si
    call _read
    jmp _close

routine _show_logo
    xor al, al
    call _set_light
    mov dx, _logo_name
    mov ax, VIDEO
    mov si, _palette
    call _load_picture
    call _fade_in
    mov si, _logo_tune
    call _play_tune
    mov ax, 500
    call _delay
    jmp _fade_out

routine _show_title
    mov si, _title_palette
    call _use_palette
    mov ax, [_title]
    call _show_picture
    jmp _fade_in

; Makes the palette at SI the present one, without showing it.
routine _use_palette
    mov di, _palette
    mov cx, 768 / 2
    rep movsw
    return

; Shows the whole palette at light AL, from 0 to FULL_LIGHT.
routine _set_light
    mov [_light], al
    xor al, al
    mov cx, 256
    jmp _set_colours

routine _fade_in
    mov bx, FULL_LIGHT << 8 | 1
    jmp _fade

routine _fade_out
    mov bx, 0 << 8 | 0FFh

; Steps the light by BL until it is BH.
routine _fade
    mov al, [_light]
    cmp al, bh
    je .done
    add al, bl
    call _set_light
    mov ax, FADE_STEP_MS
    call _delay
    jmp _fade
.done:
    return

; Draws the string at SI at DI in colour AH, and leaves both just past it.
routine _draw_text
    lodsb
    test al, al
    jz .done
    call _draw_glyph
    add di, GLYPH
    jmp _draw_text
.done:
    return

; Draws the string at SI in colour AH, centred on the line that begins at DI.
routine _draw_centred, di
    mov bx, si
    add di, (WIDTH + GLYPH) / 2
.measure:
    sub di, GLYPH / 2
    inc bx
    cmp byte [bx - 1], 0
    jne .measure
    call _draw_text
    return

; Writes AX as CX digits at DI.
routine _format_number
    mov bx, 10
    add di, cx
.digit:
    xor dx, dx
    div bx
    add dl, '0'
    dec di
    mov [di], dl
    loop .digit
    return

; Draws a panel DX lines tall whose first line begins at DI.
routine _draw_panel, di
    add di, PANEL_LEFT
    mov cx, PANEL_WIDTH
    mov si, _panel_colours
    lodsb
.ring:
    call _fill
    add di, xy(1, 1)
    sub cx, 2
    sub dx, 2
    lodsb
    test al, al
    jnz .ring
    return

; Shows the three strings at SI in a panel, and plays the tune at BP.
routine _announce
    push si
    mov di, xy(0, 34)
    mov dx, 3 * LINE + 14
    call _draw_panel
    pop si
    add di, xy(0, 9)
    mov ah, GOLD
    call _draw_centred
    add di, xy(0, LINE)
    mov ah, WHITE
    call _draw_centred
    add di, xy(0, LINE)
    mov ah, GREY
    call _draw_centred
    mov si, bp
    jmp _play_tune

; BX = the direction of the key in AX. CF is set if it has none.
routine _direction_of, cx, di
    mov di, _direction_keys
    mov cx, 8
    repne scasw
    stc
    jne .done
    mov bx, cx
    not bx
    and bx, 3
.done:
    return

routine _draw_menu
    mov al, PACE_NAME_SIZE
    mul byte [_pace]
    add ax, _pace_names
    mov si, ax
    mov di, _menu_text.pace
    mov cx, PACE_NAME_SIZE
    rep movsb
    mov al, [_first_garden]
    add al, '1'
    mov [_menu_text.garden], al
    mov ax, [_best]
    mov di, _menu_text.best
    mov cx, 5
    call _format_number
    mov di, xy(0, MENU_TOP + 8)
    mov si, _menu_text
    xor bp, bp
.line:
    mov al, NIGHT
    mov ah, WHITE
    cmp bp, MENU_QUIT
    jbe .item
    mov ah, GREY
.item:
    cmp bp, [_choice]
    jne .draw
    mov ax, GOLD << 8 | DUSK
.draw:
    push di
    add di, xy(PANEL_LEFT + 6, -2)
    mov cx, PANEL_WIDTH - 12
    mov dx, LINE - 2
    call _fill
    pop di
    call _draw_centred
    add di, xy(0, LINE)
    inc bp
    cmp si, _menu_text.end
    jb .line
    return

; Runs the menu until the player plays or, with CF set, quits.
routine _menu
    mov di, xy(0, MENU_TOP)
    mov dx, 5 * LINE + 12
    call _draw_panel
.show:
    call _draw_menu
    call _getch
    cmp ax, KEY_ESC
    je .quit
    mov si, _click_tune
    call _play_tune
    mov si, [_choice]
    cmp ax, KEY_ENTER
    je .choose
    cmp ax, ' '
    je .choose
    call _direction_of
    jc .show
    mov ax, 1
    sub ax, bx
    test bl, 1
    jz .adjust                          ; AX is 1 for right, -1 for left
    inc ax
    add ax, si
    and ax, MENU_QUIT
    mov [_choice], ax
    jmp .show
.choose:
    cmp si, MENU_PLAY
    je .done
    cmp si, MENU_QUIT
    je .quit
    mov ax, 1
.adjust:
    mov bx, _pace
    mov cl, PACES
    cmp si, MENU_PACE
    je .cycle
    mov bx, _first_garden
    mov cl, GARDENS
    cmp si, MENU_GARDEN
    jne .show
.cycle:
    add al, [bx]
    add al, cl
    cbw
    div cl
    mov [bx], ah
    jmp .show
.quit:
    stc
.done:
    return

routine _load_best
    mov dx, _best_name
    mov ax, 3D00h
    int 21h
    jc .done
    mov [_file], ax
    mov dx, _best
    mov cx, 2
    call _read
    call _close
.done:
    return

routine _save_best
    mov ax, [_score]
    cmp ax, [_best]
    jbe .done
    mov [_best], ax
    mov dx, _best_name
    xor cx, cx
    dos 3Ch
    jc .done
    mov [_file], ax
    mov bx, ax
    mov dx, _best
    mov cx, 2
    dos 40h
    call _close
.done:
    return

section .data
_logo_name:         db "LOGO.SCR", 0
_title_name:        db "TITLE.SCR", 0
_sheet_name:        db "TILES.SCR", 0
_best_name:         db "BEST.DAT", 0
_no_vga_message:    db "Glimmer needs a VGA card.", 13, 10, "$"
_panel_colours:     db NIGHT, TEAL, DUSK, NIGHT, 0
_direction_keys:    dw 4D00h, 5000h, 4B00h, 4800h, 'D', 'S', 'A', 'W'
_logo_tune:         dw 523, 70, 784, 70, 1047, 140, 0
_click_tune:        dw 1568, 8, 0
_pace_names:        db "Amble", "Brisk", "Dash!", "Blur!"
_pace:              db 1
_menu_text:         db "Play", 0
                    db "Pace   ", 17, " "
.pace:              db "..... ", 16, 0
                    db "Garden ", 17, "   "
.garden:            db ".   ", 16, 0
                    db "Quit", 0
                    db "Best "
.best:              db ".....", 0
.end:

section .bss
_seed:              resd 1
_font:              resd 1
_title:             resw 1
_sheet:             resw 1
_best:              resw 1
_choice:            resw 1
_first_garden:      resb 1
_light:             resb 1
_palette:           resb 768
_title_palette:     resb 768
_sheet_palette:     resb 768
