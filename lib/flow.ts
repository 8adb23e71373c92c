/** Whether to go on. A promise holds the next item back until it settles. */
export type More = boolean | Promise<boolean>;

export type Sink<Item> = (item: Item) => More;

/**
 * A stream that hands its items to a function, so that one crosses every layer in a single call. Through async
 * generators it would cost several promises at each. It can also be read as any other async iterable. Read it once.
 */
export class Flow<Item> implements AsyncIterable<Item> {
  /** True once every item has been taken, and false if the sink has stopped it. It never settles while the sink is busy. */
  readonly into: (sink: Sink<Item>) => Promise<boolean>;

  constructor(into: Flow<Item>["into"]) {
    this.into = into;
  }

  static from<Item>(items: AsyncIterable<Item>): Flow<Item> {
    if (items instanceof Flow) return items;
    return new Flow(async (sink) => {
      for await (const item of items) if (!(await sink(item))) return false;
      return true;
    });
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Item, void> {
    let next = Promise.withResolvers<{ item: Item; answer(more: boolean): void } | undefined>();
    this.into((item) => new Promise((answer) => next.resolve({ item, answer }))).then(
      () => next.resolve(undefined),
      (error) => next.reject(error),
    );
    for (let offer = await next.promise; offer; offer = await next.promise) {
      next = Promise.withResolvers();
      let more = false;
      try {
        yield offer.item;
        more = true;
      } finally {
        offer.answer(more);
        // A reader that leaves waits for the source to clean up, as with a generator.
        if (!more) await next.promise;
      }
    }
  }
}
