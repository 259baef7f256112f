; Runs a chain of launches, and shares each launch's tasks among threads. `runtime.py` builds the
; tables that are read here. A kernel is `void kernel(i64 *arguments, i64 task)`.

; taken: a caller is using the workers. epoch: counts launches, so that workers notice a new one.
; state: bit 0 says that the launch is open, and the rest counts the workers that are inside it.
%Pool = type { i64, i64, i64, i64, ptr, ptr, i64, i64, [8 x i64], [0 x %Seat] }
;              taken, threads, epoch, state, kernel, arguments, tasks, shares, fenv_t, seats
; Workers take the caller's fenv_t, or results would depend on which thread did a task.
; Seat 0 is the caller's. Each seat has a share of the tasks, and a cache line to itself.
%Seat = type { i64, i64, ptr, ptr, i64, [11 x i64] }
;              next task, asleep, lock, pool, number, padding

declare ptr @PyEval_SaveThread()
declare void @PyEval_RestoreThread(ptr)
declare ptr @PyBool_FromLong(i64)
declare i32 @PyThread_acquire_lock(ptr, i32)
declare void @PyThread_release_lock(ptr)
declare i32 @sched_yield()
declare i32 @fegetenv(ptr)
declare i32 @fesetenv(ptr)

; Does the tasks of one share, then whatever is left of the others.
define internal void @drain(ptr %pool, i64 %own) nounwind {
entry:
  %kernel.at = getelementptr %Pool, ptr %pool, i64 0, i32 4
  %arguments.at = getelementptr %Pool, ptr %pool, i64 0, i32 5
  %tasks.at = getelementptr %Pool, ptr %pool, i64 0, i32 6
  %shares.at = getelementptr %Pool, ptr %pool, i64 0, i32 7
  %kernel = load ptr, ptr %kernel.at
  %arguments = load ptr, ptr %arguments.at
  %tasks = load i64, ptr %tasks.at
  %shares = load i64, ptr %shares.at
  br label %share
share:
  %turn = phi i64 [0, %entry], [%turn.next, %share.done]
  %unwrapped = add i64 %own, %turn
  %number = urem i64 %unwrapped, %shares
  %low = mul i64 %number, %tasks
  %high = add i64 %low, %tasks
  %first = udiv i64 %low, %shares
  %end = udiv i64 %high, %shares
  %next.at = getelementptr %Pool, ptr %pool, i64 0, i32 9, i64 %number, i32 0
  br label %claim
claim:
  %claimed = atomicrmw add ptr %next.at, i64 1 monotonic
  %task = add i64 %first, %claimed
  %is.left = icmp ult i64 %task, %end
  br i1 %is.left, label %work, label %share.done
work:
  call void %kernel(ptr %arguments, i64 %task)
  br label %claim
share.done:
  %turn.next = add i64 %turn, 1
  %is.more = icmp ult i64 %turn.next, %shares
  br i1 %is.more, label %share, label %done
done:
  ret void
}

; A worker polls for a while after each launch, since waking it costs more than a small launch.
define void @worker(ptr %seat) nounwind {
entry:
  %asleep.at = getelementptr %Seat, ptr %seat, i64 0, i32 1
  %lock.at = getelementptr %Seat, ptr %seat, i64 0, i32 2
  %pool.at = getelementptr %Seat, ptr %seat, i64 0, i32 3
  %number.at = getelementptr %Seat, ptr %seat, i64 0, i32 4
  %lock = load ptr, ptr %lock.at
  %pool = load ptr, ptr %pool.at
  %number = load i64, ptr %number.at
  %epoch.at = getelementptr %Pool, ptr %pool, i64 0, i32 2
  %state.at = getelementptr %Pool, ptr %pool, i64 0, i32 3
  br label %poll
poll:
  %seen = phi i64 [0, %entry], [%seen, %pause], [%seen, %stay], [%seen, %sleep], [%epoch, %leave]
  %polls = phi i64 [0, %entry], [%polls.next, %pause], [0, %stay], [0, %sleep], [0, %leave]
  %epoch = load atomic i64, ptr %epoch.at seq_cst, align 8
  %is.new = icmp ne i64 %epoch, %seen
  br i1 %is.new, label %enter, label %pause
pause:
  call i32 @sched_yield()
  %polls.next = add i64 %polls, 1
  %is.patient = icmp ult i64 %polls.next, $POLLS
  br i1 %is.patient, label %poll, label %announce
announce:
  store atomic i64 1, ptr %asleep.at seq_cst, align 8
  %latest = load atomic i64, ptr %epoch.at seq_cst, align 8
  %is.missed = icmp ne i64 %latest, %seen
  br i1 %is.missed, label %stay, label %sleep
stay:
  ; If a caller has cleared the flag, it also releases the lock, which must be taken again.
  %flag = atomicrmw xchg ptr %asleep.at, i64 0 seq_cst
  %is.unnoticed = icmp ne i64 %flag, 0
  br i1 %is.unnoticed, label %poll, label %sleep
sleep:
  call i32 @PyThread_acquire_lock(ptr %lock, i32 1)
  br label %poll
enter:
  %state = atomicrmw add ptr %state.at, i64 2 seq_cst
  %is.open = trunc i64 %state to i1
  br i1 %is.open, label %help, label %leave
help:
  %environment = getelementptr %Pool, ptr %pool, i64 0, i32 8
  call i32 @fesetenv(ptr %environment)
  call void @drain(ptr %pool, i64 %number)
  br label %leave
leave:
  atomicrmw sub ptr %state.at, i64 2 seq_cst
  br label %poll
}

; The caller works too, and waits only for workers that have begun. If another thread of the
; program has the workers, it does all the tasks itself.
define internal void @launch(ptr %pool, ptr %kernel, ptr %arguments, i64 %tasks) nounwind {
entry:
  %threads.at = getelementptr %Pool, ptr %pool, i64 0, i32 1
  %threads = load atomic i64, ptr %threads.at acquire, align 8
  %shares = call i64 @llvm.umin.i64(i64 %threads, i64 %tasks)
  %is.shared = icmp ugt i64 %shares, 1
  br i1 %is.shared, label %ask, label %alone
ask:
  %taken = atomicrmw xchg ptr %pool, i64 1 seq_cst
  %is.free = icmp eq i64 %taken, 0
  br i1 %is.free, label %reset, label %alone
alone:
  %task = phi i64 [0, %entry], [0, %ask], [%task.next, %alone]
  call void %kernel(ptr %arguments, i64 %task)
  %task.next = add i64 %task, 1
  %is.more = icmp ult i64 %task.next, %tasks
  br i1 %is.more, label %alone, label %done
reset:
  %share = phi i64 [0, %ask], [%share.next, %reset]
  %next.at = getelementptr %Pool, ptr %pool, i64 0, i32 9, i64 %share, i32 0
  store i64 0, ptr %next.at
  %share.next = add i64 %share, 1
  %is.unreset = icmp ult i64 %share.next, %shares
  br i1 %is.unreset, label %reset, label %open
open:
  %epoch.at = getelementptr %Pool, ptr %pool, i64 0, i32 2
  %state.at = getelementptr %Pool, ptr %pool, i64 0, i32 3
  %kernel.at = getelementptr %Pool, ptr %pool, i64 0, i32 4
  %arguments.at = getelementptr %Pool, ptr %pool, i64 0, i32 5
  %tasks.at = getelementptr %Pool, ptr %pool, i64 0, i32 6
  %shares.at = getelementptr %Pool, ptr %pool, i64 0, i32 7
  %environment = getelementptr %Pool, ptr %pool, i64 0, i32 8
  call i32 @fegetenv(ptr %environment)
  store ptr %kernel, ptr %kernel.at
  store ptr %arguments, ptr %arguments.at
  store i64 %tasks, ptr %tasks.at
  store i64 %shares, ptr %shares.at
  atomicrmw or ptr %state.at, i64 1 seq_cst
  atomicrmw add ptr %epoch.at, i64 1 seq_cst
  br label %visit
visit:
  %seat = phi i64 [1, %open], [%seat.next, %visited]
  %asleep.at = getelementptr %Pool, ptr %pool, i64 0, i32 9, i64 %seat, i32 1
  %asleep = atomicrmw xchg ptr %asleep.at, i64 0 seq_cst
  %is.asleep = icmp ne i64 %asleep, 0
  br i1 %is.asleep, label %wake, label %visited
wake:
  %lock.at = getelementptr %Pool, ptr %pool, i64 0, i32 9, i64 %seat, i32 2
  %lock = load ptr, ptr %lock.at
  call void @PyThread_release_lock(ptr %lock)
  br label %visited
visited:
  %seat.next = add i64 %seat, 1
  %is.unvisited = icmp ult i64 %seat.next, %shares
  br i1 %is.unvisited, label %visit, label %work
work:
  call void @drain(ptr %pool, i64 0)
  atomicrmw and ptr %state.at, i64 -2 seq_cst
  br label %wait
wait:
  %state = load atomic i64, ptr %state.at seq_cst, align 8
  %is.empty = icmp eq i64 %state, 0
  br i1 %is.empty, label %close, label %pause
pause:
  call i32 @sched_yield()
  br label %wait
close:
  store atomic i64 0, ptr %pool seq_cst, align 8
  br label %done
done:
  ret void
}

define internal ptr @data(ptr %array) nounwind {
  %at = getelementptr i8, ptr %array, i64 $DATA_OFFSET
  %data = load ptr, ptr %at
  ret ptr %data
}

; A built-in function of Python's, with the METH_FASTCALL convention. `self` and the arguments are
; NumPy arrays. It returns False, having done nothing, if it needs workers that are not started.
define ptr @run_chain(ptr %self, ptr %arrays, i64 %count) nounwind {
entry:
  %arguments = alloca [$MAX_ARGUMENTS x i64], align 64
  %table = call ptr @data(ptr %self)
  %pool = load ptr, ptr %table
  %is.long.at = getelementptr i64, ptr %table, i64 1
  %is.long.word = load i64, ptr %is.long.at
  %is.long = icmp ne i64 %is.long.word, 0
  %first = getelementptr i64, ptr %table, i64 2
  br i1 %is.long, label %check, label %begin
check:
  %threads.at = getelementptr %Pool, ptr %pool, i64 0, i32 1
  %threads = load atomic i64, ptr %threads.at acquire, align 8
  %is.started = icmp ne i64 %threads, 0
  br i1 %is.started, label %release, label %done
release:
  %saved = call ptr @PyEval_SaveThread()
  br label %begin
begin:
  %thread = phi ptr [null, %entry], [%saved, %release]
  br label %next
next:
  %row = phi ptr [%first, %begin], [%pair.next, %go]
  %kernel = load ptr, ptr %row
  %is.end = icmp eq ptr %kernel, null
  br i1 %is.end, label %end, label %read
read:
  %tasks.at = getelementptr i64, ptr %row, i64 1
  %length.at = getelementptr i64, ptr %row, i64 2
  %pairs = getelementptr i64, ptr %row, i64 3
  %tasks = load i64, ptr %tasks.at
  %length = load i64, ptr %length.at
  br label %argument
argument:
  %position = phi i64 [0, %read], [%position.next, %resolved]
  %pair = phi ptr [%pairs, %read], [%pair.next, %resolved]
  %slot = load i64, ptr %pair
  %is.address = icmp sge i64 %slot, 0
  br i1 %is.address, label %address, label %resolved
address:
  %array.at = getelementptr ptr, ptr %arrays, i64 %slot
  %array = load ptr, ptr %array.at
  %data = call ptr @data(ptr %array)
  %data.word = ptrtoint ptr %data to i64
  br label %resolved
resolved:
  %base = phi i64 [0, %argument], [%data.word, %address]
  %amount.at = getelementptr i64, ptr %pair, i64 1
  %amount = load i64, ptr %amount.at
  %value = add i64 %base, %amount
  %value.at = getelementptr i64, ptr %arguments, i64 %position
  store i64 %value, ptr %value.at
  %pair.next = getelementptr i64, ptr %pair, i64 2
  %position.next = add i64 %position, 1
  %is.more = icmp ult i64 %position.next, %length
  br i1 %is.more, label %argument, label %go
go:
  call void @launch(ptr %pool, ptr %kernel, ptr %arguments, i64 %tasks)
  br label %next
end:
  br i1 %is.long, label %restore, label %done
restore:
  call void @PyEval_RestoreThread(ptr %thread)
  br label %done
done:
  %has.run = phi i64 [0, %check], [1, %end], [1, %restore]
  %result = call ptr @PyBool_FromLong(i64 %has.run)
  ret ptr %result
}
