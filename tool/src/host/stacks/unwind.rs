//! From registers and a copy of the stack to frames, by the tables that exceptions use. No frame pointers are needed.

use std::fmt::Write;

use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64};
use framehop::{Error, FrameAddress, Unwinder};

use super::capture::{Capture, MAX_STACK_BYTES};
use super::modules::{self, Modules, Role};
use crate::host::PerProcess;
use crate::host::loaded::while_loaded;

const MAX_FRAMES: usize = 512;
/// Stands for a frame pointer that is not known. No stack lies there.
const UNKNOWN_BP: u64 = 1 << 62;
const PROLOGUE_BYTES: u64 = 64;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Stack {
    /// As the `stack` columns have them.
    pub frames: String,
    pub is_truncated: bool,
}

#[derive(Default)]
struct Walker {
    modules: Modules,
    cache: CacheX86_64,
    /// Of the stack in hand, innermost first.
    addresses: Vec<u64>,
}

static WALKER: PerProcess<Walker> = PerProcess::new();

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Whole,
    /// The stack goes on past the copy.
    TooDeep,
    Lost,
}

/// A launch's stack begins where the program called the runtime.
pub fn unwind(capture: &Capture, is_launch: bool) -> Stack {
    let unwound = while_loaded(|loaded| {
        let mut walker = WALKER.lock();
        if walker.modules.update(loaded) {
            walker.cache = CacheX86_64::new();
        }
        (walker.stack_of(capture, is_launch), walker.modules.take_undefined())
    });
    let (stack, undefined) = unwound.unwrap_or_default();
    undefined.into_iter().for_each(|(id, identity)| modules::define(id, identity));
    stack
}

impl Walker {
    fn stack_of(&mut self, capture: &Capture, is_launch: bool) -> Stack {
        self.addresses.clear();
        let registers = UnwindRegsX86_64::new(capture.ip, capture.sp, capture.bp.unwrap_or(UNKNOWN_BP));
        let end = self.walk(capture, FrameAddress::from_instruction_pointer(capture.ip), registers);
        if is_launch {
            let role = |address: &u64| self.modules.at(*address).map(|module| module.role);
            let outermost = self.addresses.iter().rposition(|address| role(address) == Some(Role::Runtime));
            self.addresses.drain(..outermost.map_or(0, |position| position + 1));
            self.addresses.retain(|address| role(address) != Some(Role::Recorder));
        }
        let mut frames = String::with_capacity(10 * self.addresses.len());
        for &address in &self.addresses {
            let _ = write!(frames, "{} ", self.modules.frame(address));
        }
        frames.pop();
        Stack { frames, is_truncated: end != End::Whole }
    }

    fn walk(&mut self, capture: &Capture, mut at: FrameAddress, mut registers: UnwindRegsX86_64) -> End {
        while self.addresses.len() < MAX_FRAMES {
            let (address, before) = (at.address_for_lookup(), registers);
            self.addresses.push(address);
            let mut read = |address| capture.word(address).ok_or(());
            match self.modules.tables.unwind_frame(at, &mut registers, &mut self.cache, &mut read) {
                Ok(caller) => match caller.and_then(FrameAddress::from_return_address) {
                    Some(caller) => at = caller,
                    None if self.modules.at(address).is_some() => return End::Whole,
                    None => return End::Lost,
                },
                Err(Error::CouldNotReadStack(wanted)) if wanted.abs_diff(UNKNOWN_BP) < 1 << 32 => {
                    return self.walk_from_guess(capture, at, before);
                }
                Err(Error::CouldNotReadStack(wanted)) if is_past_full_copy(capture, wanted) => break,
                Err(_) => return End::Lost,
            }
        }
        End::TooDeep
    }

    /// This function finds its caller by the frame pointer, which no inner one has saved. That points
    /// just below a return address, above the function's variables, from where the stack leads to its end.
    fn walk_from_guess(
        &mut self,
        capture: &Capture,
        at: FrameAddress,
        mut registers: UnwindRegsX86_64,
    ) -> End {
        let address = at.address_for_lookup();
        let depth = self.addresses.len() - 1;
        let lowest = (registers.sp() + self.variable_bytes(address).unwrap_or(0)).next_multiple_of(16);
        for bp in (lowest..capture.sp + capture.stack.len() as u64).step_by(16) {
            if capture.word(bp + 8).is_some_and(|caller| self.follows_call(caller)) {
                self.addresses.truncate(depth);
                registers.set_bp(bp);
                let end = self.walk(capture, at, registers);
                if end != End::Lost {
                    return end;
                }
            }
        }
        self.addresses.truncate(depth);
        self.addresses.push(address);
        End::Lost
    }

    /// By the `sub rsp, N` of its prologue. Old return addresses lie among variables that were never set.
    fn variable_bytes(&self, address: u64) -> Option<u64> {
        let module = self.modules.at(address)?;
        let start = module.function_start(address)?;
        let prologue = module.code(start..address.min(start + PROLOGUE_BYTES).max(start));
        (0..prologue.len()).find_map(|at| match prologue[at..] {
            [0x48, 0x83, 0xec, bytes @ ..0x80, ..] => Some(bytes.into()),
            [0x48, 0x81, 0xec, a, b, c, 0, ..] => Some(u32::from_le_bytes([a, b, c, 0]).into()),
            _ => None,
        })
    }

    fn follows_call(&self, address: u64) -> bool {
        let Some(module) = self.modules.at(address) else { return false };
        let code = module.code(address.saturating_sub(7)..address);
        let is_indirect = |len: usize| matches!(code.len().checked_sub(len).map(|at| &code[at..]), Some([0xff, mode, ..]) if mode >> 3 & 7 == 2);
        matches!(code, [.., 0xe8, _, _, _, _]) || [2, 3, 4, 6, 7].into_iter().any(is_indirect)
    }
}

fn is_past_full_copy(capture: &Capture, address: u64) -> bool {
    const MAX_STACK_SPAN: u64 = 8 << 20;
    capture.stack.len() >= MAX_STACK_BYTES && address.wrapping_sub(capture.sp) < MAX_STACK_SPAN
}
