// Between the scans of one trip, a group for each member raises its threshold and shortens its
// list.
//
// With a depth, the new threshold lies just under the depth-th best lower bound. After the last
// scan `result_room` is not 0, and the lists are then joined into one, which follows the members. A
// member whose candidates did not all fit somewhere is left with their number as its overflow.

#define TN_SELECT_THREADS 256U
// Each pass narrows the range of the lower bounds down to one of as many bins as there are threads.
#define TN_BIN_BITS 8U
#define TN_SELECT_PASSES 3U
#define TN_BINS_IN_ROW 16U

// Keys are in the order of their floats.
TN_FUNCTION tn_u32 tn_lower_key(TN_GLOBAL const tn_u32* list, tn_u32 index) {
  TN_GLOBAL const tn_u32* candidate = list + index * TN_CANDIDATE_WORDS;
  const tn_u32 bits = tn_bits_of(tn_float_of(candidate[0]) - tn_float_of(candidate[1]));
  return bits ^ (bits >> 31 != 0U ? ~0U : 0x80000000U);
}
TN_FUNCTION float tn_value_of_key(tn_u32 key) {
  return tn_float_of(key ^ (key >> 31 != 0U ? 0x80000000U : ~0U));
}

TN_KERNEL(TN_SELECT_THREADS)
tn_select(TN_GLOBAL tn_u32* exchange, TN_GLOBAL tn_u32* lists, tn_u32 members_at,
          tn_u32 member_count, tn_u32 capacity, tn_u32 depth, tn_u32 result_room) {
  TN_SHARED tn_u32 bins[TN_SELECT_THREADS];
  TN_SHARED tn_u32 rows_of_bins[TN_SELECT_THREADS / TN_BINS_IN_ROW];
  TN_SHARED tn_u32 highest, lowest_inverted, chosen_bin, above_chosen, kept, first_result;
  TN_GLOBAL tn_u32* members = exchange + members_at;
  TN_GLOBAL tn_u32* member = members + TN_GROUP * TN_MEMBER_WORDS;
  TN_GLOBAL tn_u32* list = lists + TN_GROUP * capacity * TN_CANDIDATE_WORDS;
  const tn_u32 found = member[TN_MEMBER_COUNT];
  tn_u32 overflow = tn_most(member[TN_MEMBER_OVERFLOW], found > capacity ? found : 0U);
  float threshold = tn_float_of(member[TN_MEMBER_THRESHOLD]);
  tn_u32 count = tn_least(found, capacity);
  if (TN_THREAD == 0U) highest = lowest_inverted = kept = 0U;
  TN_BARRIER();

  if (depth != 0U && count >= depth) {
    tn_u32 low = ~0U;
    tn_u32 high = 0U;
#pragma unroll 4
    for (tn_u32 index = TN_THREAD; index < count; index += TN_SELECT_THREADS) {
      low = tn_least(low, tn_lower_key(list, index));
      high = tn_most(high, tn_lower_key(list, index));
    }
    tn_raise_to(&highest, high);
    tn_raise_to(&lowest_inverted, ~low);
    TN_BARRIER();
    low = ~lowest_inverted;
    tn_u32 range = highest - low;
    tn_u32 wanted = depth;  // of the keys from low to low + range
    for (tn_u32 pass = 0; pass < TN_SELECT_PASSES && range != 0U; ++pass) {
      const tn_u32 shift = tn_most(32U - tn_leading_zeros(range), TN_BIN_BITS) - TN_BIN_BITS;
      bins[TN_THREAD] = 0U;
      TN_BARRIER();
#pragma unroll 4
      for (tn_u32 index = TN_THREAD; index < count; index += TN_SELECT_THREADS) {
        const tn_u32 key = tn_lower_key(list, index);
        if (key >= low && key - low <= range) tn_add_to(bins + ((key - low) >> shift), 1U);
      }
      TN_BARRIER();
      const tn_u32 own = bins[TN_THREAD];
      const tn_u32 row_start = TN_THREAD / TN_BINS_IN_ROW * TN_BINS_IN_ROW;
      tn_u32 above = 0U;
      for (tn_u32 bin = 0; bin < TN_BINS_IN_ROW; ++bin)
        above += row_start + bin > TN_THREAD ? bins[row_start + bin] : 0U;
      if (TN_THREAD == row_start) rows_of_bins[TN_THREAD / TN_BINS_IN_ROW] = above + own;
      TN_BARRIER();
      for (tn_u32 row = 0; row < TN_SELECT_THREADS / TN_BINS_IN_ROW; ++row)
        above += row * TN_BINS_IN_ROW > TN_THREAD ? rows_of_bins[row] : 0U;
      if (above < wanted && above + own >= wanted) {
        chosen_bin = TN_THREAD;
        above_chosen = above;
      }
      TN_BARRIER();
      low += chosen_bin << shift;
      range = (1U << shift) - 1U;
      wanted -= above_chosen;
    }
    // A row under this gets a worse float32 score, and not merely a lower merit.
    const float lower = tn_value_of_key(low);
    const float raised = lower - tn_magnitude(lower) * (1.0F / 1048576.0F);
    threshold = raised > threshold ? raised : threshold;

    for (tn_u32 start = 0; start < count; start += TN_SELECT_THREADS) {
      TN_GLOBAL const tn_u32* candidate =
          list + tn_least(start + TN_THREAD, count - 1U) * TN_CANDIDATE_WORDS;
      const float margin = tn_float_of(candidate[0]);
      const float width = tn_float_of(candidate[1]);
      const tn_u32 row = candidate[2];
      TN_BARRIER();  // what is written from here on has been read
      if (start + TN_THREAD < count && margin >= threshold)
        tn_list(lists, capacity, TN_GROUP, tn_add_to(&kept, 1U), margin, width, row);
    }
    TN_BARRIER();
    count = kept;
  }

  const bool joins = result_room != 0U && overflow == 0U && count != 0U;
  if (TN_THREAD == 0U) first_result = joins ? tn_add_to(TN_RESULT_COUNT(members), count) : 0U;
  TN_BARRIER();
  if (joins && first_result + count > result_room) {
    overflow = count;
  } else if (joins) {
    TN_GLOBAL tn_u32* results =
        members + member_count * TN_MEMBER_WORDS + first_result * TN_CANDIDATE_WORDS;
    for (tn_u32 word = TN_THREAD; word < count * TN_CANDIDATE_WORDS; word += TN_SELECT_THREADS)
      results[word] = list[word];
  }
  if (TN_THREAD == 0U) {
    member[TN_MEMBER_THRESHOLD] = tn_bits_of(threshold);
    member[TN_MEMBER_COUNT] = count;
    member[TN_MEMBER_OVERFLOW] = overflow;
    member[TN_MEMBER_FIRST_RESULT] = first_result;
  }
}
