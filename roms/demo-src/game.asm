; The game. Each move takes at most one key, redraws the cells that changed, and delays.

LIVES           equ 3
FIRST_LENGTH    equ 4
GROWTH          equ 3
DROPS_AT_ONCE   equ 3
DROP_POINTS     equ 10
GARDEN_POINTS   equ 50

; What became of a move.
CRAWLING        equ 0
CRASHED         equ 1
THROUGH_DOOR    equ 2
GAVE_UP         equ 3

section .text

routine _play
    mov word [_score], 0
    mov byte [_lives], LIVES
    mov al, [_first_garden]
    mov [_garden], al
.garden:
    call _enter_garden
.move:
    call _move_worm
    call _ripple_water
    call _beat
    cmp byte [_fate], CRAWLING
    jne .ended
    call _take_key
    jmp .move
.ended:
    cmp byte [_fate], THROUGH_DOOR
    ja _save_best
    je .next_garden
    call _burst
    dec byte [_lives]
    jnz .garden
    call _draw_status
    mov si, _lost_text
    mov bp, _lost_tune
    jmp .over
.next_garden:
    mov ax, GARDEN_POINTS
    call _award
    call _follow_head_in
    inc byte [_garden]
    cmp byte [_garden], GARDENS
    jb .garden
    mov si, _won_text
    mov bp, _won_tune
.over:
    call _announce
    call _save_best
    jmp _fresh_key

routine _load_garden
    mov dx, _levels_name
    call _open
    mov al, [_garden]
    cbw
    mov cx, GARDEN_SIZE
    mul cx
    mov cx, dx
    mov dx, ax
    xor al, al
    call _seek
    mov dx, _ground
    mov cx, GARDEN_SIZE
    call _read
    call _close
    mov si, _sheet_palette
    call _use_palette
    mov si, _garden_colours
    mov di, _palette + 3 * THEME
    mov cx, 3 * THEME_SIZE
    rep movsb
    return

; Sets out a garden, shows it, and waits for the first move's key.
routine _enter_garden
    call _fade_out
    call _load_garden
    mov di, _things
    mov cx, CELLS
    xor ax, ax
    rep stosb
    mov [_fate], al
    mov [_direction], ax
    mov byte [_closed_gate], AMBER_GATES
    mov byte [_growth], FIRST_LENGTH - 1
    mov ax, [_start_cell]
    mov [_head], ax
    mov [_tail], ax
.stretch:
    call _move_worm
    cmp byte [_growth], 0
    jne .stretch
%rep DROPS_AT_ONCE
    mov al, DROP
    call _scatter
%endrep
    call _draw_garden
    call _draw_status
    mov si, _garden_name
    mov di, _ready_text.name
    call _copy_string
    mov si, _ready_hint
    call _copy_string
    mov al, [_garden]
    add al, '1'
    mov [_ready_text.number], al
    mov si, _ready_text
    mov bp, _no_tune
    call _announce
    call _fade_in
    call _fresh_key
    call _obey
    call _draw_garden
    mov si, _ready_tune
    jmp _play_tune

; Copies the string at SI to DI, and leaves both just past it.
routine _copy_string
    movsb
    cmp byte [di - 1], 0
    jne _copy_string
    return

routine _draw_garden
    mov bx, COLUMNS
.cell:
    call _draw_cell
    inc bx
    cmp bx, CELLS
    jb .cell
    return

; Puts thing AL, or nothing if it is 0, in cell BX.
routine _place
    mov [_things + bx], al

routine _draw_cell, ax
    mov al, [_ground + bx]
    mov ah, [_things + bx]
    call _draw_tiles
    return

; Puts thing AL on a random bare cell.
routine _scatter
    mov dl, al
.try:
    mov ax, CELLS
    call _random
    mov bx, ax
    cmp byte [_ground + bx], WALLS
    jae .try
    cmp byte [_things + bx], 0
    jne .try
    mov al, dl
    jmp _place

routine _draw_status
    xor di, di
    mov cx, WIDTH
    mov dx, TILE
    mov al, NIGHT
    call _fill
    mov si, _garden_name
    mov di, xy(4, 1)
    mov ah, TEAL
    call _draw_text
    mov bx, 15
    mov ax, DROP << 8 | STATUS_GROUND
    call _draw_tiles
    mov al, [_drops_left]
    cbw
    mov di, _drops_text
    mov cx, 2
    call _format_number
    mov si, _drops_text
    mov di, xy(16 * TILE + 2, 1)
    mov ah, WHITE
    call _draw_text
    mov ax, [_score]
    mov di, _score_text
    mov cx, 5
    call _format_number
    mov si, _score_text
    mov di, xy(WIDTH - 5 * GLYPH - 3, 1)
    mov ah, GOLD
    call _draw_text
    mov bx, 21
    mov cl, [_lives]
    xor ch, ch
    jcxz .done
.life:
    mov ax, LIFE << 8 | STATUS_GROUND
    call _draw_tiles
    inc bx
    loop .life
.done:
    return

; Scores AX points, times the pace.
routine _award
    mov cl, [_pace]
    inc cl
    mul cl
    add [_score], ax
    jmp _draw_status

; A held key's repeats are passed over, so that they never delay a turn.
routine _take_key
    call _kbhit
    jz .done
    call _getch
    call _direction_of
    jc _obey
    cmp bx, [_direction]
    jne _obey
    jmp _take_key
.done:
    return

; Acts on the key in AX.
routine _obey
    cmp ax, 'P'
    jne .not_pause
    call _getch
.not_pause:
    cmp ax, KEY_ESC
    jne .not_escape
    mov byte [_fate], GAVE_UP
.not_escape:
    call _direction_of
    jc .done
    mov si, [_head]
    mov al, [_things + si]
    sub al, HEADS
    xor al, bl
    cmp al, RIGHT ^ LEFT
    je .done
    mov [_direction], bx
.done:
    return

; BX = the cell that the worm's path leads to from cell BX.
routine _next_cell, ax
    mov al, [_path + bx]
    cbw
    xchg ax, bx
    shl bx, 1
    add ax, [_steps + bx]
    xchg ax, bx
    return

routine _move_worm
    cmp byte [_fate], CRAWLING
    jne .done
    mov bx, [_head]
    mov al, [_direction]
    mov [_path + bx], al
    call _next_cell
    mov al, [_ground + bx]
    and al, -COLUMNS                    ; a tile's row on the sheet is its kind
    cmp al, WALLS
    je .crash
    cmp al, PONDS
    je .crash
    cmp al, [_closed_gate]
    je .crash
    mov ah, [_things + bx]
    cmp ah, BODIES
    jb .clear
    cmp bx, [_tail]                     ; the tail makes way, unless the worm is growing
    jne .crash
    cmp byte [_growth], 0
    jne .crash
.clear:
    push ax
    call _advance_worm
    pop ax
    cmp al, SWITCHES
    je _switch_gates
    cmp ah, DROP
    je _drink
    cmp ah, DOOR
    jne .done
    mov byte [_fate], THROUGH_DOOR
.done:
    return
.crash:
    mov byte [_fate], CRASHED
    return

routine _advance_worm
    mov bx, [_head]
    mov al, [_things + bx]
    and al, 3                           ; the way that the head came in
    shl al, 1
    shl al, 1
    add al, [_direction]
    add al, BODIES
    call _place
    cmp byte [_growth], 0
    jne .grow
    call _lift_tail
    inc byte [_growth]
.grow:
    dec byte [_growth]
    call _draw_tail
    mov bx, [_head]
    call _next_cell
    mov [_head], bx
    mov al, [_direction]
    add al, HEADS
    jmp _place

routine _lift_tail
    mov bx, [_tail]
    xor al, al
    call _place
%ifdef FAULTY
    cmp byte [_ground + bx], AMBER_GATES
    jb .plain
    xor ax, ax                          ; the fault: a gate or switch is redrawn as bare ground
    call _draw_tiles
.plain:
%endif
    call _next_cell
    mov [_tail], bx
    return

routine _draw_tail
    mov bx, [_tail]
    mov al, [_path + bx]
    add al, TAILS
    jmp _place

routine _drink
    add byte [_growth], GROWTH
    dec byte [_drops_left]
    mov al, 40
    mul byte [_drops_left]
    neg ax
    add ax, 1320
    mov [_chirp], ax
    mov ax, DROP_POINTS
    call _award
    mov al, DROP
    cmp byte [_drops_left], DROPS_AT_ONCE
    jae _scatter
    mov al, DOOR
    cmp byte [_drops_left], 0
    je _scatter
    return

; One colour of gate opens and the other closes, by a change of palette alone.
routine _switch_gates
    xor byte [_closed_gate], AMBER_GATES ^ VIOLET_GATES
    mov word [_chirp], 262
    mov bx, 3 * GATE_COLOURS_SIZE - 1
.swap:
    mov al, [_palette + 3 * GATE_COLOURS + bx]
    xchg al, [_palette + 3 * SPARE_GATE_COLOURS + bx]
    mov [_palette + 3 * GATE_COLOURS + bx], al
    dec bx
    jns .swap
    mov al, GATE_COLOURS
    mov cx, GATE_COLOURS_SIZE
    jmp _set_colours

routine _ripple_water
    mov di, _palette + 3 * WATER
    push word [di]
    mov al, [di + 2]
    lea si, [di + 3]
    mov cx, 3 * (WATER_SIZE - 1)
    rep movsb
    pop word [di]
    mov [di + 2], al
    mov al, WATER
    mov cx, WATER_SIZE
    jmp _set_colours

; Waits out a move, with a rising fifth if there is something to hear.
routine _beat
    mov bl, [_pace]
    xor bh, bh
    mov bl, [_move_times + bx]
    xor cx, cx
    xchg cx, [_chirp]
    jcxz .silent
    shr bx, 1
    mov ax, cx
    call _sound
    mov ax, bx
    call _delay
    mov ax, cx
    shr ax, 1
    add ax, cx
    call _sound
.silent:
    mov ax, bx
    call _delay
    xor ax, ax
    jmp _sound

; The rest of the worm follows its head through the door, to a rising scale.
routine _follow_head_in
    mov bx, [_head]
    mov al, DOOR
    call _place
    mov bp, 440
.segment:
    call _draw_tail
    mov ax, bp
    add bp, 30
    call _sound
    mov ax, 30
    call _delay
    call _lift_tail
    cmp bx, [_head]
    jne .segment
    mov si, _door_tune
    jmp _play_tune

routine _burst
    mov bx, [_head]
    mov dl, SPARKS
    mov bp, 330
.frame:
    mov al, dl
    call _place
    mov ax, bp
    sub bp, 60
    call _sound
    mov ax, 110
    call _delay
    inc dl
    cmp dl, SPARKS + SPARK_FRAMES
    jb .frame
    xor ax, ax
    jmp _sound

section .data
_levels_name:   db "LEVELS.DAT", 0
_steps:         dw 1, COLUMNS, -1, -COLUMNS
_move_times:    db 150, 100, 60, 0
_drops_text:    db "..", 0
_score_text:    db ".....", 0
_ready_text:    db "Garden "
.number:        db ".", 0
.name:          times 2 * NAME_SIZE db 0     ; the name, then the hint
_ready_hint:    db "Arrows steer", 0
_lost_text:     db "Lights out", 0, "The garden sleeps", 0, "Press any key", 0
_won_text:      db "Dawn!", 0, "The dew is yours", 0, "Press any key", 0
_ready_tune:    dw 392, 130, 523, 130, 659, 130
_no_tune:       dw 0
_door_tune:     dw 1047, 80, 1319, 80, 1568, 160, 0
_lost_tune:     dw 392, 200, 311, 200, 262, 200, 196, 400, 0
_won_tune:      dw 523, 120, 659, 120, 784, 120, 1047, 240, 784, 120, 1047, 480, 0

section .bss
; One record of LEVELS.DAT.
_ground:        resb CELLS
_start_cell:    resw 1
_drops_left:    resb 1
_garden_name:   resb NAME_SIZE
_garden_colours: resb 3 * THEME_SIZE

_things:        resb CELLS
; The direction in which the worm left each cell.
_path:          resb CELLS
_head:          resw 1
_tail:          resw 1
_direction:     resw 1
_score:         resw 1
_chirp:         resw 1
_growth:        resb 1
_lives:         resb 1
_garden:        resb 1
_closed_gate:   resb 1
_fate:          resb 1
