//! Guest programs, put together from a few phrases of machine code.

const ORIGIN: usize = 0x100;
const DATA: usize = 0x800;
const BUFFER: u16 = 0x4000;
const MOV_AX: u8 = 0xB8;
const MOV_CX: u8 = 0xB9;
const MOV_DX: u8 = 0xBA;
const MOV_BX: u8 = 0xBB;

#[derive(Clone, Default)]
pub struct Program {
    code: Vec<u8>,
    data: Vec<u8>,
}

impl Program {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn com(&self) -> Vec<u8> {
        let mut file = self.code.clone();
        file.resize(DATA - ORIGIN, 0);
        [file, self.data.clone()].concat()
    }

    pub fn code(mut self, bytes: &[u8]) -> Self {
        self.code.extend(bytes);
        self
    }

    fn mov(self, opcode: u8, value: u16) -> Self {
        self.code(&[opcode]).code(&value.to_le_bytes())
    }

    pub fn int(self, vector: u8, ax: u16) -> Self {
        self.mov(MOV_AX, ax).code(&[0xCD, vector])
    }

    /// Points DX at a copy of `bytes`, with a zero after them.
    fn string(mut self, bytes: &[u8]) -> Self {
        let address = DATA + self.data.len();
        self.data.extend([bytes, &[0]].concat());
        self.mov(MOV_DX, address as u16)
    }

    /// A DOS call that takes a path.
    pub fn on_path(self, ax: u16, path: &str) -> Self {
        self.string(path.as_bytes()).mov(MOV_CX, 0).int(0x21, ax)
    }

    pub fn print(self, text: impl AsRef<[u8]>) -> Self {
        self.mov(MOV_BX, 1).write(text.as_ref())
    }

    /// Writes to the handle in BX.
    fn write(self, bytes: &[u8]) -> Self {
        self.string(bytes).mov(MOV_CX, bytes.len() as u16).int(0x21, 0x4000)
    }

    /// Makes a file and leaves it open.
    pub fn create(self, path: &str, contents: &str) -> Self {
        self.on_path(0x3C00, path).code(&[0x93]).write(contents.as_bytes()) // xchg bx, ax
    }

    pub fn save(self, path: &str, contents: &str) -> Self {
        self.create(path, contents).int(0x21, 0x3E00)
    }

    /// Prints what one read of the handle in BX gives.
    fn echo(self) -> Self {
        let read = self.mov(MOV_DX, BUFFER).mov(MOV_CX, 100).int(0x21, 0x3F00);
        read.code(&[0x91]).mov(MOV_BX, 1).int(0x21, 0x4000) // xchg cx, ax
    }

    pub fn print_stdin(self) -> Self {
        self.mov(MOV_BX, 0).echo()
    }

    /// Prints a short file, or nothing if it cannot be opened.
    pub fn print_file(self, path: &str) -> Self {
        let echo = Self::new().code(&[0x93]).echo().code; // xchg bx, ax
        self.on_path(0x3D00, path).code(&[0x72, echo.len() as u8]).code(&echo) // jc past
    }

    /// Prints each key's character until Esc.
    pub fn echo_keys(self) -> Self {
        // cmp al, 27; je past; xchg dx, ax; mov ah, 2; int 21h; jmp back
        self.int(0x16, 0).code(&[0x3C, 0x1B, 0x74, 0x07, 0x92, 0xB4, 0x02, 0xCD, 0x21, 0xEB, 0xF0])
    }

    pub fn out(self, port: u16, values: &[u8]) -> Self {
        values.iter().fold(self.mov(MOV_DX, port), |program, &value| program.code(&[0xB0, value, 0xEE]))
    }

    /// What Borland's `sound` does.
    pub fn sound(self, hertz: u32) -> Self {
        let divisor = (1_193_181 / hertz) as u16;
        self.out(0x61, &[3]).out(0x43, &[0xB6]).out(0x42, &divisor.to_le_bytes())
    }

    /// Fills mode 13h with one colour, given in the DAC's six bits.
    pub fn fill_screen(self, colour: [u8; 3]) -> Self {
        let set_up = self.int(0x10, 0x13).out(0x3C8, &[1]).out(0x3C9, &colour).mov(MOV_CX, 64_000);
        // mov es, ax; xor di, di; mov al, 1; rep stosb
        set_up.mov(MOV_AX, 0xA000).code(&[0x8E, 0xC0, 0x31, 0xFF, 0xB0, 0x01, 0xF3, 0xAA])
    }

    pub fn idle(self) -> Self {
        self.code(&[0xFB, 0xF4, 0xEB, 0xFD]) // sti; hlt; jmp back
    }

    /// Goes back to the first instruction.
    pub fn again(self) -> Self {
        let distance = 0_u16.wrapping_sub(self.code.len() as u16 + 3);
        self.code(&[0xE9]).code(&distance.to_le_bytes())
    }

    pub fn exit(self, code: u8) -> Self {
        self.int(0x21, 0x4C00 | u16::from(code))
    }

    /// Waits for a mouse button in mode 13h, and exits with the pointer's column.
    pub fn exit_at_click(self) -> Self {
        // test bl, bl; jz back. Then the column, which counts double: shr cx, 1; xchg cx, ax
        self.int(0x33, 3).code(&[0x84, 0xDB, 0x74, 0xF7, 0xD1, 0xE9, 0x91]).exit_with_al()
    }

    /// Exits with whatever is in AL.
    pub fn exit_with_al(self) -> Self {
        self.code(&[0xB4, 0x4C, 0xCD, 0x21])
    }
}
