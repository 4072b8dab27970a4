//! Declaring the part of a C header that we use.

/// Declares types, structs, constants and functions under the names that `header` gives them, and a
/// test that compares each with that header. The functions become a struct, which `bind` fills.
macro_rules! bindings {
    (
        header $header:literal;
        $(type $alias:ident = $aliased:ty;)*
        $(struct $struct:ident { $($field:ident: $field_type:ty,)* })*
        $(const $constant:ident: $constant_type:ty = $value:expr;)*
        $(functions $name:ident {
            $(fn $function:ident($($parameter:ty),* $(,)?) $(-> $returned:ty)?;)*
        })?
    ) => {
        $(#[allow(non_camel_case_types)] pub(super) type $alias = $aliased;)*
        $(#[allow(non_camel_case_types, non_snake_case)] #[repr(C)] struct $struct { $($field: $field_type,)* })*
        $(#[allow(non_upper_case_globals)] const $constant: $constant_type = $value;)*

        $(
            #[allow(non_snake_case)]
            #[derive(Clone, Copy)]
            struct $name {
                $($function: unsafe extern "C" fn($($parameter),*) $(-> $returned)?,)*
            }

            impl $name {
                fn bind(library: &'static libloading::Library) -> $crate::Result<Self> {
                    Ok(Self {
                        // SAFETY: the declaration matches the header, and the library is never unloaded.
                        $($function: *unsafe { library.get(stringify!($function)) }.map_err(|_| {
                            concat!("the library lacks ", stringify!($function), "; use a newer release")
                        })?,)*
                    })
                }
            }
        )?

        #[test]
        fn the_bindings_match_the_header() {
            let mut check = $crate::gpu::tests::HeaderCheck::new($header);
            $(check.alias(stringify!($alias), stringify!($aliased));)*
            $(
                check.size(stringify!($struct), size_of::<$struct>());
                $(check.field(
                    stringify!($struct),
                    stringify!($field),
                    stringify!($field_type),
                    std::mem::offset_of!($struct, $field),
                );)*
            )*
            $(check.constant(stringify!($constant), $constant);)*
            $($(check.function(
                stringify!($function),
                &[$(stringify!($parameter)),*],
                concat!($(stringify!($returned))?),
            );)*)?
            check.assert_passes();
        }
    };
}
pub(super) use bindings;
