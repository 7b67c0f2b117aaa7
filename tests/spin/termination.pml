/* The termination rule of core/async/termination.hpp, for every interleaving of RANKS ranks that
 * send up to MESSAGES messages. On the data plane, data and acks arrive in any order. On the separate
 * control plane, a rank's status updates take effect in order but at any later time, and so does the
 * master's order at each rank.
 *
 * Safety is the assertions: at the order no work, message or status update is left, the last of which
 * would reach the next epoch's server. Liveness is the absence of invalid end states: every step uses
 * something up, so each run is finite, and it may stop only when all ranks have received the order.
 *
 * Variants, which the checker must distinguish:
 *   TOTALS        the master compares sums over all ranks
 *   CONFIRMED     an update has reached the server before the rank goes on
 *   ONE_BY_ONE    the master reads the reports at different times
 *   HOLDS_OUTPUT  a rank reports while it has unsent output
 *   REPORTS_ONCE  a receipt that activates nothing leaves the report as it is
 */
#define RANKS 3
#ifndef MESSAGES
#define MESSAGES 3
#endif
#define pair(from, to) ((from) * RANKS + (to))

typedef Status {
  bit present;
  byte received;
  byte sent[RANKS]
}

byte budget = MESSAGES;
bit working[RANKS];
byte unsent[RANKS];
byte in_flight[RANKS * RANKS];
byte unacknowledged[RANKS];
byte acks_in_flight[RANKS];
Status own[RANKS];
Status stored[RANKS];
chan updates[RANKS] = [2 * MESSAGES + 1] of { Status };
bit order_in_flight[RANKS];
hidden byte i, j;

inline post_status(me) {
#ifdef CONFIRMED
  updates[me]!own[me]; updates[me]?stored[me]
#else
  updates[me]!own[me]
#endif
}

inline delete_report(me) {
  if
  :: own[me].present -> own[me].present = 0; post_status(me)
  :: else
  fi
}

inline send_to(target) {
  unsent[me]--;
  own[me].sent[target]++;
  unacknowledged[me]++;
  in_flight[pair(me, target)]++
}

inline receive_from(sender) {
  in_flight[pair(sender, me)]--;
  own[me].received++;
  acks_in_flight[sender]++;
  if
  :: working[me] = 1; delete_report(me)
#ifdef REPORTS_ONCE
  :: skip
#else
  :: delete_report(me)
#endif
  fi
}

#define next ((me + 1) % RANKS)
#define previous ((me + 2) % RANKS)
#ifdef HOLDS_OUTPUT
#define idle (!working[me])
#else
#define idle (!working[me] && unsent[me] == 0)
#endif

proctype rank(byte me) {
  do
  :: atomic { working[me] && budget > 0 -> budget--; unsent[me]++ }
  :: atomic { working[me] -> working[me] = 0 }
  :: atomic { unsent[me] > 0 -> if :: send_to(next) :: send_to(previous) fi }
  :: atomic { in_flight[pair(next, me)] > 0 -> receive_from(next) }
  :: atomic { in_flight[pair(previous, me)] > 0 -> receive_from(previous) }
  :: atomic { acks_in_flight[me] > 0 -> acks_in_flight[me]--; unacknowledged[me]-- }
  :: atomic { idle && unacknowledged[me] == 0 && !own[me].present ->
              own[me].present = 1; post_status(me) }
  :: updates[me]?stored[me]
  :: atomic { order_in_flight[me] -> assert(idle && own[me].present); break }
  od
}

#define sent_to(r) (stored[0].sent[r] + stored[1].sent[r] + stored[2].sent[r])
#define sent_by(r) (stored[r].sent[0] + stored[r].sent[1] + stored[r].sent[2])
#define surplus(r) (sent_by(r) - stored[r].received)
#define all_reported (stored[0].present && stored[1].present && stored[2].present)
#ifdef TOTALS
#define balanced (surplus(0) + surplus(1) + surplus(2) == 0)
#else
#define is_balanced(r) (sent_to(r) == stored[r].received)
#define balanced (is_balanced(0) && is_balanced(1) && is_balanced(2))
#endif

inline order_termination() {
  for (i : 0 .. RANKS - 1) {
    assert(!working[i] && unsent[i] == 0 && len(updates[i]) == 0);
    order_in_flight[i] = 1;
    for (j : 0 .. RANKS - 1) { assert(in_flight[pair(i, j)] == 0) }
  }
}

proctype master() {
#ifdef ONE_BY_ONE
  short sum;
  do
  :: atomic { stored[0].present -> sum = surplus(0) }
     atomic { stored[1].present -> sum = sum + surplus(1) }
     atomic { stored[2].present -> sum = sum + surplus(2) }
     if
     :: d_step { sum == 0 -> order_termination(); skip } break
     :: else
     fi
  od
#else
  d_step { all_reported && balanced -> order_termination(); skip }
#endif
}

init {
  atomic {
    working[0] = 1; working[1] = 1; working[2] = 1;
    run master(); run rank(0); run rank(1); run rank(2)
  }
}
