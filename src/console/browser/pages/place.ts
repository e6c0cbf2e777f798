/** Where a page stands. */
export interface Place {
  channel: string;
  /** The approver's id there. */
  you: string;
  /** The one thread, file or committee that is open, or "". */
  item: string;
}
