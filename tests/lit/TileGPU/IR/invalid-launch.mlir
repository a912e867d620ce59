// RUN: tritonc-opt %s --split-input-file --verify-diagnostics

// expected-error @+1 {{names the unknown chip "sm_1"}}
func.func @unknown_chip() attributes {tilegpu.chip = "sm_1"} {
  return
}

// -----

// expected-error @+1 {{needs a number for each choice, by its name in the table}}
func.func @unknown_choice() attributes {tilegpu.choices = {luck = 1}} {
  return
}

// -----

// expected-error @+1 {{needs a number for each choice, by its name in the table}}
func.func @choice_is_no_number() attributes {tilegpu.choices = {roles = "yes"}} {
  return
}

// -----

// expected-error @+1 {{needs a #tilegpu.launch for its launch}}
func.func @launch_is_a_number() attributes {tilegpu.launch = 4} {
  return
}

// -----

func.func @guard_in_a_branch(%c: i1) {
  scf.if %c {
    // expected-error @+1 {{must be at the top level of a kernel}}
    tilegpu.require "boxes" <lt(0, arg(0))>
  }
  return
}

// -----

func.func @guard_of_no_choice(%n: i32) {
  // expected-error @+1 {{names the unknown choice `luck`}}
  tilegpu.require "luck" <lt(0, arg(0))>
  return
}

// -----

func.func @partitions_in_a_branch(%c: i1) attributes {tilegpu.launch = #tilegpu.launch<warps = 8>} {
  scf.if %c {
    // expected-error @+1 {{must be at the top level of a kernel}}
    tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>} {
      tilegpu.barrier
    }, {
      tilegpu.barrier
    }
  }
  return
}

// -----

func.func @three_warps() attributes {tilegpu.launch = #tilegpu.launch<warps = 4>} {
  // expected-error @+1 {{needs a power of two of warps for each partition}}
  tilegpu.warp_specialize attributes {warps = array<i32: 3, 1>} {
    tilegpu.barrier
  }, {
    tilegpu.barrier
  }
  return
}

// -----

func.func @one_count_for_two_partitions() attributes {tilegpu.launch = #tilegpu.launch<warps = 8>} {
  // expected-error @+1 {{needs a power of two of warps for each partition}}
  tilegpu.warp_specialize attributes {warps = array<i32: 8>} {
    tilegpu.barrier
  }, {
    tilegpu.barrier
  }
  return
}

// -----

func.func @warps_left_over() attributes {tilegpu.launch = #tilegpu.launch<warps = 8>} {
  // expected-error @+1 {{must divide all of the block's warps}}
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 2>} {
    tilegpu.barrier
  }, {
    tilegpu.barrier
  }
  return
}

// -----

func.func @registers_for_one_partition() attributes {tilegpu.launch = #tilegpu.launch<warps = 8>} {
  // expected-error @+1 {{trades registers only as the kernel's last op, and for each partition}}
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>, registers = array<i32: 120>} {
    tilegpu.barrier
  }, {
    tilegpu.barrier
  }
  return
}

// -----

func.func @work_after_trading_registers() attributes {tilegpu.launch = #tilegpu.launch<warps = 8>} {
  // expected-error @+1 {{trades registers only as the kernel's last op, and for each partition}}
  tilegpu.warp_specialize attributes {warps = array<i32: 4, 4>, registers = array<i32: 120, 40>} {
    tilegpu.barrier
  }, {
    tilegpu.barrier
  }
  tilegpu.barrier
  return
}

// -----

func.func @one_thread_at_a_barrier() {
  // expected-error @+1 {{holds an op that takes more than one thread}}
  tilegpu.elect {
    tilegpu.barrier
  }
  return
}

// -----

func.func @one_thread_with_a_tile() {
  // expected-error @+1 {{holds an op that takes more than one thread}}
  tilegpu.elect {
    %i = tile.range 0 : tensor<128xi32>
  }
  return
}

// -----

func.func @program_with_no_loop() {
  // expected-error @+1 {{must be the first op of a loop}}
  tilegpu.next_program
  return
}
